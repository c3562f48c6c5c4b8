// Backtracking from a test case that does not fail reliably, which applies to every failure kind.
#pragma once

namespace clreduce {

class SearchDriver;

/// Backtracks through the history of `driver` with doubling steps, to a test case that fails reliably in a new process.
/// Then switches to new processes or adds repetitions. Throws if even the input no longer fails.
void backtrackToReproducibleTestCase(SearchDriver& driver);

} // namespace clreduce
