#include "passes/frontend/kernel_signatures.h"

#include "passes/frontend/call_graph.h"
#include "passes/frontend/expression_context.h"
#include "passes/frontend/program_state.h"
#include "passes/frontend/type_utils.h"

#include <clang/AST/RecordLayout.h>

namespace clreduce {

using namespace clang;

namespace {

/// Returns the size of `type` in bytes, or 1 if `type` is incomplete or empty.
uint64_t getTypeSizeInBytes(const AstIndex& index, QualType type) {
  return type->isIncompleteType() ? 1 : std::max<uint64_t>(index.ast.getTypeSizeInChars(type).getQuantity(), 1);
}

/// Appends to `fields` the scalar fields of `count` consecutive objects of `type` at `offset`. Skips unions, whose
/// active member is unknown, and pointers, whose values differ between devices.
void appendScalarFields(const AstIndex& index, QualType type, uint64_t offset, uint64_t count,
                        std::vector<Parameter::Field>& fields) {
  // Fields beyond `maxFieldCount` are omitted. A higher limit makes the signatures of large arrays of structs
  // expensive.
  constexpr size_t maxFieldCount = 1 << 16;
  if (const auto* atomic = type->getAs<AtomicType>()) type = atomic->getValueType();
  if (const auto* enumeration = type->getAs<EnumType>()) type = enumeration->getDecl()->getIntegerType();
  const auto* scalar = llvm::find(scalarNames, type->isBuiltinType() ? formatDeclaration(index, type) : "");
  if (scalar != scalarNames.end()) {
    fields.push_back({offset, count, static_cast<Scalar>(scalar - scalarNames.begin())});
    return;
  }
  for (; count > 0 && fields.size() < maxFieldCount && !type->isIncompleteType();
       --count, offset += getTypeSizeInBytes(index, type)) {
    if (const auto* vector = type->getAs<VectorType>()) {
      appendScalarFields(index, vector->getElementType(), offset, vector->getNumElements(), fields);
    } else if (const ConstantArrayType* array = index.ast.getAsConstantArrayType(type)) {
      appendScalarFields(index, array->getElementType(), offset, array->getZExtSize(), fields);
    } else if (const RecordDecl* record = type->getAsRecordDecl(); record != nullptr && !record->isUnion()) {
      for (const FieldDecl* field : record->fields())
        appendScalarFields(index, field->getType(), offset + index.ast.getFieldOffset(field) / 8, 1, fields);
    } else {
      return;
    }
  }
}

/// Returns the channel type of `image`. The type of the parameter does not specify it, so it is inferred from the
/// built-in functions that access `image`.
Scalar inferChannelType(const AstIndex& index, const ParmVarDecl* image) {
  for (const Stmt* use : index.getUses(image)) {
    const std::string_view callee = index.code[index.getSpan(getParentIgnoringParens(index, use)).first];
    if (callee.ends_with("_imageui")) return Scalar::UInt;
    if (callee.ends_with("_imagei")) return Scalar::Int;
  }
  return Scalar::Float;
}

/// Returns true if a cast lets the source write through a `global const` pointer.
bool castsAwayConst(const AstIndex& index) {
  return llvm::any_of(index.getNodes<ExplicitCastExpr>(), [](const ExplicitCastExpr* cast) {
    const QualType sourcePointee = cast->getSubExpr()->getType()->getPointeeType();
    const QualType targetPointee = cast->getType()->getPointeeType();
    return !sourcePointee.isNull() && sourcePointee.isConstQualified() &&
           (targetPointee.isNull() || !targetPointee.isConstQualified());
  });
}

/// Returns the description of the kernel parameter `declaration`. If `mayWriteConst` is true, a `global const` buffer
/// counts as an output.
Parameter describeKernelParameter(const AstIndex& index, const ParmVarDecl* declaration, bool mayWriteConst) {
  using enum Parameter::Kind;
  Parameter parameter{declaration->getNameAsString()};
  QualType type = declaration->getType();
  if (type->isImageType()) {
    const std::string spelling =
        // The type name has a form such as `__read_only image2d_t`.
        type.getCanonicalType().getUnqualifiedType().getAsString();
    const size_t start = spelling.find("image") + 5;
    parameter.imageType = spelling.substr(start, spelling.size() - start - 2);
    parameter.kind =
        llvm::is_contained(std::vector<std::string>{"1d", "2d", "3d", "1d_array", "2d_array"}, parameter.imageType)
            ? Image
            : Unsupported;
    parameter.isOutput = !spelling.starts_with("__read_only");
    parameter.fields = {{0, 4, inferChannelType(index, declaration)}};
    parameter.size = 16;
  } else if (type->isSamplerT()) {
    parameter = {parameter.name, Sampler, false, 4, {{0, 1, Scalar::UInt}}};
  } else if (!type->isOpenCLSpecificType()) {
    parameter.kind = Value;
    if (type->isPointerType()) {
      type = type->getPointeeType();
      parameter.forbidsAliasing =
          declaration->getType().isRestrictQualified() || type.getAddressSpace() == LangAS::opencl_constant;
      parameter.kind = type.getAddressSpace() == LangAS::opencl_local ? Local : Buffer;
      parameter.isOutput =
          parameter.kind == Buffer &&
          (!type.isConstant(index.ast) || (mayWriteConst && type.getAddressSpace() == LangAS::opencl_global));
    }
    parameter.size = getTypeSizeInBytes(index, type);
    appendScalarFields(index, type->isVoidType() ? index.ast.UnsignedCharTy : type, 0, 1, parameter.fields);
  }
  return parameter;
}

/// Returns 1 plus the highest literal dimension in any work-item ID query among the tokens of `code`.
unsigned countDimensionsInTokens(const TokenStream& code) {
  unsigned dimensions = 1;
  for (uint32_t token = 0; token < code.size(); ++token)
    if (code.hasSpelling(token, {"get_global_id", "get_local_id", "get_group_id"}) &&
        code.hasSpelling(token + 2, {"1", "2"}))
      dimensions = std::max(dimensions, code[token + 2] == "1" ? 2U : 3U);
  return dimensions;
}

/// Returns 1 plus the highest constant dimension for which `kernel`, or a function that it calls, queries an ID.
unsigned countDimensions(const AstIndex& index, const FunctionDecl* kernel) {
  constexpr std::array<std::string_view, 3> idFunctions{"get_global_id", "get_local_id", "get_group_id"};
  unsigned dimensions = 1;
  for (const CallExpr* call : findReachableCalls(kernel)) {
    const FunctionDecl* callee = call->getDirectCallee();
    if (callee == nullptr) continue;
    Expr::EvalResult dimension;
    if (!isBuiltInCall(index, call)) {
      // The callee's body is in another unit, of which only the tokens are available here.
      if (!callee->isDefined()) dimensions = std::max(dimensions, countDimensionsInTokens(index.code));
      continue;
    }
    const bool isWorkItemQuery = llvm::is_contained(idFunctions, callee->getNameAsString()) && call->getNumArgs() == 1;
    if (!isWorkItemQuery) continue;
    const bool hasConstantDimension =
        !call->getArg(0)->isValueDependent() && call->getArg(0)->EvaluateAsInt(dimension, index.ast);
    if (hasConstantDimension && dimension.Val.getInt().ult(3)) {
      dimensions = std::max(dimensions, static_cast<unsigned>(dimension.Val.getInt().getZExtValue()) + 1);
    }
  }
  return dimensions;
}

} // namespace

std::vector<Kernel> getKernelSignatures(const AstIndex& index) {
  std::vector<Kernel> kernels;
  const bool mayWriteConst = castsAwayConst(index);
  for (const FunctionDecl* function : index.getNodes<FunctionDecl>()) {
    if (!isKernel(function) || !function->doesThisDeclarationHaveABody() || function->isInvalidDecl()) continue;
    Kernel& kernel = kernels.emplace_back(
        Kernel{.name = function->getNameAsString(), .dimensionCount = countDimensions(index, function)});
    for (const ParmVarDecl* parameter : function->parameters())
      kernel.parameters.push_back(describeKernelParameter(index, parameter, mayWriteConst));
    kernel.usesProgramState = usesProgramState(index, function);
    const auto evaluateSize = [&](const Expr* size) -> uint64_t {
      return size->isValueDependent() ? 0 : size->EvaluateKnownConstInt(index.ast).getZExtValue();
    };
    if (const auto* required = function->getAttr<ReqdWorkGroupSizeAttr>())
      kernel.requiredWorkGroupSize = {evaluateSize(required->getXDim()), evaluateSize(required->getYDim()),
                                      evaluateSize(required->getZDim())};
  }
  return kernels;
}

} // namespace clreduce
