// Packed bf16 micro-kernel on Neon.
func.func @kernel(%a: memref<?x8x4xbf16>, %b: memref<?x8x4xbf16>, %c: memref<8x8xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 0.0 : bf16
  %steps = memref.dim %a, %c0 : memref<?x8x4xbf16>
  %zero = arith.constant 0.0 : f32
  %init = vector.transfer_read %c[%c0, %c0], %zero {in_bounds = [true, true]} : memref<8x8xf32>, vector<8x8xf32>
  %sum = scf.for %s = %c0 to %steps step %c1 iter_args(%acc = %init) -> vector<8x8xf32> {
    %av = vector.transfer_read %a[%s, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x8x4xbf16>, vector<8x4xbf16>
    %bv = vector.transfer_read %b[%s, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x8x4xbf16>, vector<8x4xbf16>
    %next = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %av, %bv, %acc : vector<8x4xbf16>, vector<8x4xbf16> into vector<8x8xf32>
    scf.yield %next : vector<8x8xf32>
  }
  vector.transfer_write %sum, %c[%c0, %c0] {in_bounds = [true, true]} : vector<8x8xf32>, memref<8x8xf32>
  return
}
