// A matmul on packed blocks.
func.func @kernel(%a: memref<?x?x8x8xi8> {llvm.noalias}, %b: memref<?x?x8x8xi8> {llvm.noalias}, %c: memref<?x?x8x8xi32> {llvm.noalias}) {
  linalg.mmt4d ins(%a, %b : memref<?x?x8x8xi8>, memref<?x?x8x8xi8>) outs(%c : memref<?x?x8x8xi32>)
  return
}
