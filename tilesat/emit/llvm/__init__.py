"""From intrinsic-level IR to the text of LLVM IR."""
