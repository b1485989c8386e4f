// A masked int8 contraction. The reads are not masked, so only the mask keeps the last depths out.
func.func @kernel(%a: memref<?x4x8xi8>, %b: memref<?x4x8xi8>, %c: memref<4x4xi32>, %m: index, %n: index, %k: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 0 : i8
  %zero = arith.constant 0 : i32
  %steps = memref.dim %a, %c0 : memref<?x4x8xi8>
  %space = vector.create_mask %m, %n, %k : vector<4x4x8xi1>
  %corner = vector.create_mask %m, %n : vector<4x4xi1>
  %init = vector.transfer_read %c[%c0, %c0], %zero {in_bounds = [true, true]} : memref<4x4xi32>, vector<4x4xi32>
  %sum = scf.for %s = %c0 to %steps step %c1 iter_args(%acc = %init) -> vector<4x4xi32> {
    %av = vector.transfer_read %a[%s, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x4x8xi8>, vector<4x8xi8>
    %bv = vector.transfer_read %b[%s, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x4x8xi8>, vector<4x8xi8>
    %aw = arith.extsi %av : vector<4x8xi8> to vector<4x8xi32>
    %bw = arith.extsi %bv : vector<4x8xi8> to vector<4x8xi32>
    %next = vector.mask %space { vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %aw, %bw, %acc : vector<4x8xi32>, vector<4x8xi32> into vector<4x4xi32> } : vector<4x4x8xi1> -> vector<4x4xi32>
    scf.yield %next : vector<4x4xi32>
  }
  vector.transfer_write %sum, %c[%c0, %c0], %corner {in_bounds = [true, true]} : vector<4x4xi32>, memref<4x4xi32>
  return
}
