// An odd number of rows.
func.func @kernel(%a: memref<?x5x8xi8>, %b: memref<?x?x8xi8>, %c: memref<5x?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 0 : i8
  %steps = memref.dim %a, %c0 : memref<?x5x8xi8>
  %zero = arith.constant 0 : i32
  %init = vector.transfer_read %c[%c0, %c0], %zero {in_bounds = [true, true]} : memref<5x?xi32>, vector<5x[4]xi32>
  %sum = scf.for %s = %c0 to %steps step %c1 iter_args(%acc = %init) -> vector<5x[4]xi32> {
    %av = vector.transfer_read %a[%s, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x5x8xi8>, vector<5x8xi8>
    %bv = vector.transfer_read %b[%s, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x?x8xi8>, vector<[4]x8xi8>
    %aw = arith.extui %av : vector<5x8xi8> to vector<5x8xi32>
    %bw = arith.extsi %bv : vector<[4]x8xi8> to vector<[4]x8xi32>
    %next = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %aw, %bw, %acc : vector<5x8xi32>, vector<[4]x8xi32> into vector<5x[4]xi32>
    scf.yield %next : vector<5x[4]xi32>
  }
  vector.transfer_write %sum, %c[%c0, %c0] {in_bounds = [true, true]} : vector<5x[4]xi32>, memref<5x?xi32>
  return
}
