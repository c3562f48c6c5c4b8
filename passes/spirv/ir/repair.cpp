#include "passes/spirv/ir/repair.h"

#include "passes/frontend/reachability.h"
#include "passes/spirv/ir/parser.h"

#include <algorithm>
#include <span>
#include <unordered_map>
#include <unordered_set>

namespace clreduce::spirv {
namespace {

/// An instruction of the module that is being repaired.
struct RepairedInstruction : Instruction {
  /// The index of the parent module's instruction whose token ID this instruction inherits.
  std::optional<InstructionIndex> origin{};
  bool isNew = false, isRemoved = false;
};

/// Applies replacements to a copy of the parent module's instructions, and repairs the copy.
class ModuleRepairer {
public:
  ModuleRepairer(const Module& parent, const std::vector<Replacement>& replacements)
      : parent_(parent), bound_(parent.getIdBound()) {
    InstructionIndex copyIndex = 0;
    const auto copyInstructionsUntil = [&](InstructionIndex end) {
      for (; copyIndex < end; ++copyIndex) lines_.push_back({parent[copyIndex], copyIndex});
    };
    for (const Replacement& replacement : replacements) {
      const Span span = parent.findInstructionsInByteRange(replacement.begin, replacement.end);
      copyInstructionsUntil(span.first);
      for (const Instruction& instruction : parseInstructionLines(span ? replacement.text.bytes : "")) {
        RepairedInstruction& line = lines_.emplace_back(instruction, std::nullopt, true);
        if (instruction.result == parent[span.first].result) line.origin = span.first;
        if (parent.getDefinition(instruction.result).result != 0)
          line.origin = parent.getDefinitionIndex(instruction.result); // The definition may have moved.
        bound_ = std::max(bound_, instruction.result + 1);
      }
      copyIndex = std::max(copyIndex, span.end);
    }
    copyInstructionsUntil(static_cast<InstructionIndex>(parent.getInstructions().size()));
  }

  /// Runs the repair steps to a fixpoint, and returns the text of the repaired module.
  Text repairInstructions() {
    resolveAliases();
    updateSignatures();
    for (bool hasChanged = true; hasChanged;) {
      removeDanglingUses();
      hasChanged = applyPendingChanges();
      forEachFunction([this](std::span<RepairedInstruction> function) { removeUnreachableBlocks(function); });
      hasChanged = applyPendingChanges() || hasChanged;
    }
    Header header = parseHeaderLine(parent_.getTestCase().getContent(parent_.getTestCase().getParts().front()));
    header.bound = std::max(header.bound, bound_);
    Text text(formatHeaderLine(header));
    for (const RepairedInstruction& line : lines_) {
      if (line.origin)
        text.copies.push_back({static_cast<uint32_t>(text.bytes.size()), parent_.getToken(*line.origin).begin, 1});
      appendInstructionLine(text.bytes, line);
    }
    return text;
  }

private:
  /// Erases the instructions that are marked as removed, and inserts the new globals. Returns true if anything changed.
  bool applyPendingChanges() {
    const bool hasChanged = std::erase_if(lines_, [](const RepairedInstruction& line) { return line.isRemoved; }) > 0 ||
                            !newGlobals_.empty();
    lines_.insert_range(std::ranges::find(lines_, spv::OpFunction, &RepairedInstruction::opcode),
                        std::exchange(newGlobals_, {}));
    return hasChanged;
  }

  std::vector<bool> computeDefinedIds() const {
    std::vector<bool> defined(bound_);
    for (const RepairedInstruction& line : lines_) defined[line.result] = true;
    return defined;
  }

  template <class Visit> void forEachFunction(Visit visit) {
    for (auto start = lines_.end(), current = lines_.begin(); current != lines_.end(); ++current) {
      if (current->opcode == spv::OpFunction) start = current;
      if (current->opcode == spv::OpFunctionEnd && start != lines_.end())
        visit(std::span(std::exchange(start, lines_.end()), current + 1));
    }
  }

  /// Returns the ID of a type or constant that equals `prototype`, and creates it if none exists.
  Id getOrCreateGlobal(Instruction prototype) {
    for (const std::vector<RepairedInstruction>* list : {&newGlobals_, &lines_})
      for (const RepairedInstruction& line : *list | std::views::take_while([](const RepairedInstruction& candidate) {
             return candidate.opcode != spv::OpFunction;
           }))
        if (line.opcode == prototype.opcode && line.type == prototype.type && line.operands == prototype.operands &&
            !line.isRemoved)
          return line.result;
    prototype.result = bound_++;
    return newGlobals_.emplace_back(prototype).result;
  }

  /// Replaces each use of an alias with its target. A constant that an edit has inserted into a function is an alias of
  /// the equal global constant.
  void resolveAliases() {
    std::unordered_map<Id, Id> aliases;
    for (bool isInFunctions = false; RepairedInstruction& line : lines_) {
      isInFunctions = isInFunctions || line.opcode == spv::OpFunction;
      const bool isConstant = isInFunctions && line.hasOpcode(spv::OpConstantNull, spv::OpConstant);
      if (!line.isNew || !(line.isAlias() || isConstant)) continue;
      aliases[line.result] = isConstant ? getOrCreateGlobal(line) : line[0];
      line.isRemoved = true;
    }
    for (RepairedInstruction& line : lines_)
      for (Operand& operand :
           std::span(line.operands.data(), line.operands.size()).subspan(line.isAnnotation() ? 1 : 0)) {
        if (!operand.isId || mayBeLiteral(line, operand.word)) continue;
        for (size_t steps = 0; aliases.contains(operand.word) && steps < aliases.size(); ++steps)
          operand.word = aliases[operand.word];
      }
    applyPendingChanges();
  }

  /// Returns true if the operand `used` of `user` may be a literal, and so must not be replaced. Globals have low IDs,
  /// which may collide with a literal of an opaque instruction.
  bool mayBeLiteral(const Instruction& user, Id used) const {
    return hasInferredOperands(user) && parent_.getDefinition(used).result != 0 &&
           !parent_.getEnclosingFunction(parent_.getDefinitionIndex(used));
  }

  /// Updates function types and call arguments to match the remaining parameters and the return types.
  void updateSignatures() {
    const std::vector<bool> defined = computeDefinedIds();
    std::unordered_set<Id> obsoleteTypes;
    forEachFunction([&](std::span<RepairedInstruction> function) {
      RepairedInstruction& functionHeader = function.front();
      Instruction type{.opcode = spv::OpTypeFunction, .operands = {makeIdOperand(functionHeader.type)}};
      for (const RepairedInstruction& line : function)
        if (line.opcode == spv::OpFunctionParameter) type.operands.push_back(makeIdOperand(line.type));
      if (!functionHeader.isNew && type.operands.size() == parent_.getParameters(*functionHeader.origin).size() + 1)
        return;
      obsoleteTypes.insert(functionHeader[1]);
      functionHeader.operands[1] = makeIdOperand(getOrCreateGlobal(type));
    });
    for (RepairedInstruction& line : lines_) {
      line.forEachUse([&](Id used) { obsoleteTypes.erase(used); });
      if (line.opcode != spv::OpFunctionCall || !defined[line[0]] ||
          parent_.getDefinition(line[0]).opcode != spv::OpFunction)
        continue;
      const std::vector<InstructionIndex> parameters = parent_.getParameters(parent_.getDefinitionIndex(line[0]));
      for (size_t parameterNumber = parameters.size(); parameterNumber > 0; --parameterNumber)
        if (!defined[parent_[parameters[parameterNumber - 1]].result])
          overwriteInstruction(line, line.copyWithoutOperands(parameterNumber));
    }
    for (RepairedInstruction& line : lines_) line.isRemoved = obsoleteTypes.contains(line.result);
    applyPendingChanges();
  }

  static void overwriteInstruction(RepairedInstruction& line, Instruction instruction) {
    static_cast<Instruction&>(line) = std::move(instruction);
  }

  /// Returns a return instruction for `function`, with a null value unless its return type is void.
  Instruction createReturn(const Instruction& function) {
    if (parent_.getDefinition(function.type).opcode == spv::OpTypeVoid) return {spv::OpReturn};
    return {.opcode = spv::OpReturnValue,
            .operands = {makeIdOperand(getOrCreateGlobal({spv::OpConstantNull, function.type}))}};
  }

  /// Repairs `line` if it can remain without the operands for which `isMissing` is true. A variable or an entry point
  /// drops those operands. A terminator becomes a branch to a remaining target, or a return from `function`.
  template <class Predicate>
  void repairOperands(RepairedInstruction& line, const Instruction& function, Predicate isMissing) {
    const auto isMissingOperand = [&](const Operand& operand) { return operand.isId && isMissing(operand.word); };
    if (line.opcode == spv::OpVariable || (line.opcode == spv::OpEntryPoint && !isMissing(line[1])))
      line.operands.erase(std::ranges::remove_if(line.operands, isMissingOperand).begin(), line.operands.end());
    const bool returnsValueFromVoid =
        line.opcode == spv::OpReturnValue && parent_.getDefinition(function.type).opcode == spv::OpTypeVoid;
    if (!returnsValueFromVoid && (!line.isTerminator() || std::ranges::none_of(line.operands, isMissingOperand)))
      return;
    std::vector<Id> targets = line.getBranchTargets();
    std::erase_if(targets, isMissing);
    overwriteInstruction(line, targets.empty()
                                   ? createReturn(function)
                                   : Instruction{.opcode = spv::OpBranch, .operands = {makeIdOperand(targets.back())}});
  }

  /// Marks each instruction that uses a removed ID for removal, and terminates blocks that have no terminator.
  void removeDanglingUses() {
    std::vector<bool> defined = computeDefinedIds();
    // An ID that was already undefined in the parent module is not missing, since it may be what triggers the failure.
    const auto isMissing = [&](Id id) {
      return id < defined.size() && !defined[id] &&
             (id >= parent_.getIdBound() || parent_.getDefinition(id).result != 0);
    };
    std::vector<std::pair<size_t, RepairedInstruction>> newTerminators;
    RepairedInstruction function;
    bool isInBlock = false;
    for (size_t lineIndex = 0; lineIndex < lines_.size(); ++lineIndex) {
      RepairedInstruction& line = lines_[lineIndex];
      if (line.opcode == spv::OpFunction) function.isRemoved = false;
      if (line.hasOpcode(spv::OpLabel, spv::OpFunctionEnd) && isInBlock && !function.isRemoved)
        newTerminators.emplace_back(lineIndex, RepairedInstruction{createReturn(function)});
      const bool isOutsideBlock = function.result != 0 && !isInBlock && line.origin &&
                                  parent_.getEnclosingBlock(*line.origin) && line.opcode != spv::OpLabel;
      if (!function.isRemoved) repairOperands(line, function, isMissing);
      line.isRemoved = function.isRemoved || isOutsideBlock || isMissing(line.type);
      if (line.opcode != spv::OpPhi)
        line.forEachUse([&](Id used) { line.isRemoved = line.isRemoved || isMissing(used); });
      if (line.isRemoved && line.result != 0) defined[line.result] = false;
      if (line.opcode == spv::OpFunction) function = line;
      if (line.opcode == spv::OpFunctionEnd) function = {};
      isInBlock =
          line.opcode == spv::OpLabel || (isInBlock && !line.isTerminator() && line.opcode != spv::OpFunctionEnd);
    }
    for (const auto& [lineIndex, end] : std::views::reverse(newTerminators))
      lines_.insert(lines_.begin() + static_cast<long>(lineIndex), end);
    isDefined_ = std::move(defined);
  }

  /// Returns the reachable blocks of `function`, each with its reachable predecessors. The roots are the entry block
  /// and each block that had no predecessor in the parent module either.
  std::unordered_map<Id, std::unordered_set<Id>>
  findReachableBlocks(std::span<const RepairedInstruction> function) const {
    std::unordered_map<Id, std::vector<Id>> successors;
    std::unordered_map<Id, std::unordered_set<Id>> predecessors;
    std::vector<Id> roots;
    const auto isBranch = [&](InstructionIndex user) { return parent_[user].isBranch(); };
    for (Id block = 0; const RepairedInstruction& line : function) {
      if (line.opcode == spv::OpLabel &&
          (std::exchange(block, line.result) == 0 || std::ranges::none_of(parent_.getUsers(block), isBranch)))
        roots.push_back(block);
      if (line.isBranch()) successors[block] = line.getBranchTargets();
    }
    const auto visitSuccessors = [&](Id block, const auto& enqueueNode) {
      for (const Id target : successors[block]) enqueueNode(target);
    };
    for (const Id block : findReachableNodes(roots, visitSuccessors)) {
      predecessors.try_emplace(block);
      for (const Id target : successors[block]) predecessors[target].insert(block);
    }
    return predecessors;
  }

  /// Marks the unreachable blocks and obsolete OpSelectionMerge instructions of `function` for removal. Removes phi
  /// operands for edges that no longer exist, and phis that lack a value for a predecessor.
  void removeUnreachableBlocks(std::span<RepairedInstruction> function) {
    const auto predecessors = findReachableBlocks(function);
    Id block = 0;
    for (RepairedInstruction& line : function.first(function.size() - 1)) {
      if (line.opcode == spv::OpLabel) block = line.result;
      line.isRemoved = block != 0 && !predecessors.contains(block);
      if (line.opcode == spv::OpSelectionMerge && !(&line + 1)->hasOpcode(spv::OpBranchConditional, spv::OpSwitch))
        line.isRemoved = true;
      if (line.opcode != spv::OpPhi || line.isRemoved || block == 0) continue;
      std::unordered_set<Id> uncoveredPredecessors = predecessors.at(block);
      for (size_t pair = line.operands.size() / 2; pair-- > 0;) {
        const bool hasValue = line[2 * pair] >= isDefined_.size() || isDefined_[line[2 * pair]];
        if (hasValue && predecessors.at(block).contains(line[2 * pair + 1]))
          uncoveredPredecessors.erase(line[2 * pair + 1]);
        else
          overwriteInstruction(line, line.copyWithoutOperands(2 * pair, 2));
      }
      line.isRemoved = !uncoveredPredecessors.empty() || line.operands.empty();
    }
  }

  const Module& parent_;
  Id bound_;
  std::vector<RepairedInstruction> lines_, newGlobals_;
  /// Element N is true if the ID N is defined. `removeDanglingUses` computes the elements.
  std::vector<bool> isDefined_;
};

} // namespace

Edit repairModule(const Module& module, const std::vector<Replacement>& replacements) {
  const TestCase::Part source = module.getTestCase().getParts().front();
  Edit edit{replacements};
  if (std::erase_if(edit.replacements,
                    [&](const Replacement& replacement) { return replacement.begin >= source.begin; }) > 0)
    edit.replacements.push_back({source.begin, source.end, ModuleRepairer(module, replacements).repairInstructions()});
  return edit;
}

} // namespace clreduce::spirv
