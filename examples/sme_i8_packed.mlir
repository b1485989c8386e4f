// Operands already packed four deep: no shuffle is needed.
func.func @kernel(%a: memref<?x?x4xi8>, %b: memref<?x?x4xi8>, %c: memref<?x?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 0 : i8
  %steps = memref.dim %a, %c0 : memref<?x?x4xi8>
  %init = arith.constant dense<0> : vector<[8]x[8]xi32>
  %sum = scf.for %s = %c0 to %steps step %c1 iter_args(%acc = %init) -> vector<[8]x[8]xi32> {
    %av = vector.transfer_read %a[%s, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x?x4xi8>, vector<[8]x4xi8>
    %bv = vector.transfer_read %b[%s, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x?x4xi8>, vector<[8]x4xi8>
    %aw = arith.extsi %av : vector<[8]x4xi8> to vector<[8]x4xi32>
    %bw = arith.extsi %bv : vector<[8]x4xi8> to vector<[8]x4xi32>
    %next = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %aw, %bw, %acc : vector<[8]x4xi32>, vector<[8]x4xi32> into vector<[8]x[8]xi32>
    scf.yield %next : vector<[8]x[8]xi32>
  }
  vector.transfer_write %sum, %c[%c0, %c0] {in_bounds = [true, true]} : vector<[8]x[8]xi32>, memref<?x?xi32>
  return
}
