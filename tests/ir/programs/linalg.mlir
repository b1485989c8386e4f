func.func @matmul(%a: memref<4x?xi8>, %b: memref<?x8xi16>, %c: memref<4x8xi32>, %x: i32) {
  linalg.fill ins(%x : i32) outs(%c : memref<4x8xi32>)
  linalg.matmul {cast = #linalg.type_fn<cast_unsigned>} ins(%a, %b : memref<4x?xi8>, memref<?x8xi16>) outs(%c : memref<4x8xi32>)
  return
}
// -----
func.func @transposed(%a: tensor<2x4xf16>, %b: tensor<2x8xf16>, %c: tensor<4x8xf32>) {
  %0 = linalg.matmul indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>] ins(%a, %b : tensor<2x4xf16>, tensor<2x8xf16>) outs(%c : tensor<4x8xf32>) -> tensor<4x8xf32>
  return
}
// -----
func.func @others(%a: memref<2x4x4xf32>, %p: memref<?x?x8x8xi8>, %q: memref<?x?x8x8xi32>, %m: memref<4x2xi8>, %v: memref<2xf64>, %w: memref<4xf32>) {
  linalg.batch_matmul ins(%a, %a : memref<2x4x4xf32>, memref<2x4x4xf32>) outs(%a : memref<2x4x4xf32>)
  linalg.mmt4d ins(%p, %p : memref<?x?x8x8xi8>, memref<?x?x8x8xi8>) outs(%q : memref<?x?x8x8xi32>)
  linalg.matvec ins(%m, %v : memref<4x2xi8>, memref<2xf64>) outs(%w : memref<4xf32>)
  return
}
// -----
func.func @generic(%a: memref<2x4xi32>, %b: memref<2x8xi32>, %c: memref<4x8xi32>) {
  linalg.generic {indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"]} ins(%a, %b : memref<2x4xi32>, memref<2x8xi32>) outs(%c : memref<4x8xi32>) attrs = {note} {
  ^bb0(%x: i32, %y: i32, %z: i32):
    %0 = arith.muli %x, %y : i32
    %1 = arith.addi %z, %0 : i32
    linalg.yield %1 : i32
  }
  return
}
