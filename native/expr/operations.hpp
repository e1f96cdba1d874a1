// What each instruction does to its register.
#pragma once

#include "expr/program.hpp"

namespace spectre {

// `operand` is the kind of the first argument.
Operation select_operation(const Instruction& instruction, Kind operand);

// Reads `instruction.column`, whatever the node.
Operation reading_operation(const Instruction& instruction);

void broadcast_operation(Register& target, Evaluator& evaluator);

}  // namespace spectre
