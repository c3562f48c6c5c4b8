#include "common/async/coroutine.h"

#include <boost/context/fiber.hpp>
#include <boost/context/protected_fixedsize_stack.hpp>
#include <cxxabi.h>

#ifdef CLREDUCE_SANITIZED
#include <sanitizer/common_interface_defs.h>
#endif

#include <experimental/scope>

#include <utility>

namespace clreduce {
namespace {

Coroutine* currentCoroutine = nullptr;

/// The layout of `__cxa_eh_globals` in the Itanium C++ ABI, section 2.2.2.
struct ExceptionState {
  void* caughtExceptions = nullptr;
  unsigned uncaughtExceptionCount = 0;
};

struct StackBounds {
  const void* bottom = nullptr;
  size_t size = 0;
};

/// Tells AddressSanitizer that execution is about to switch to the stack `destination`. `savedState` is for the
/// `annotateSwitchEnd` that follows the return, and is null if there is none.
void annotateSwitchStart([[maybe_unused]] void** savedState, [[maybe_unused]] StackBounds destination) {
#ifdef CLREDUCE_SANITIZED
  __sanitizer_start_switch_fiber(savedState, destination.bottom, destination.size);
#endif
}

/// Tells AddressSanitizer that execution has switched stacks, and stores the bounds of the previous stack in `origin`.
void annotateSwitchEnd([[maybe_unused]] void* savedState, [[maybe_unused]] StackBounds& origin) {
#ifdef CLREDUCE_SANITIZED
  __sanitizer_finish_switch_fiber(savedState, &origin.bottom, &origin.size);
#endif
}

} // namespace

struct Coroutine::Context {
  boost::context::fiber callee, caller;
  /// The saved exception state. The runtime keeps only one per thread, but each stack needs a copy, or a coroutine that
  /// suspends in a `catch` block would rethrow or free another coroutine's exception.
  ExceptionState exceptions;
  StackBounds calleeStack, callerStack;
};

Coroutine::Coroutine(std::move_only_function<void()> body, size_t stackBytes) : context_(std::make_unique<Context>()) {
  auto runBody = [this, function = std::move(body)](boost::context::fiber&& caller) mutable {
    annotateSwitchEnd(nullptr, context_->callerStack);
    const std::experimental::scope_exit annotateExit([this] { annotateSwitchStart(nullptr, context_->callerStack); });
    context_->caller = std::move(caller);
    try {
      std::exchange(function, {})();
    } catch (const boost::context::detail::forced_unwind&) {
      throw;
    } catch (...) {
      error_ = std::current_exception();
    }
    isDone_ = true;
    return std::move(context_->caller);
  };
  boost::context::protected_fixedsize_stack allocator(stackBytes);
  const boost::context::stack_context stack = allocator.allocate();
  context_->calleeStack = {static_cast<char*>(stack.sp) - stack.size, stack.size};
  context_->callee = {std::allocator_arg, boost::context::preallocated(stack.sp, stack.size, stack), allocator,
                      std::move(runBody)};
  resume();
}

Coroutine::~Coroutine() {
  if (!isDone_) runAsCurrentCoroutine([this] { context_->callee = {}; });
}

Coroutine* Coroutine::getCurrent() { return currentCoroutine; }

void Coroutine::resume() {
  runAsCurrentCoroutine([this] { context_->callee = std::move(context_->callee).resume(); });
}

void Coroutine::suspend() {
  void* sanitizerState = nullptr;
  annotateSwitchStart(&sanitizerState, context_->callerStack);
  // The switch ends with an exception if the coroutine is destroyed.
  const std::experimental::scope_exit annotateReturn([&] { annotateSwitchEnd(sanitizerState, context_->callerStack); });
  context_->caller = std::move(context_->caller).resume();
}

void Coroutine::runAsCurrentCoroutine(const std::function<void()>& switchStack) {
  auto& threadExceptions = *reinterpret_cast<ExceptionState*>(abi::__cxa_get_globals());
  Coroutine* const previous = std::exchange(currentCoroutine, this);
  std::swap(threadExceptions, context_->exceptions);
  void* sanitizerState = nullptr;
  annotateSwitchStart(&sanitizerState, context_->calleeStack);
  switchStack();
  annotateSwitchEnd(sanitizerState, context_->calleeStack);
  std::swap(threadExceptions, context_->exceptions);
  currentCoroutine = previous;
}

} // namespace clreduce
