// One row times a matrix, as in token-by-token decoding. SDOT would do as well as SMMLA.
func.func @kernel(%x: memref<?x8xi8>, %w: memref<?x?x8xi8>, %y: memref<?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 0 : i8
  %steps = memref.dim %x, %c0 : memref<?x8xi8>
  %init = vector.load %y[%c0] : memref<?xi32>, vector<[4]xi32>
  %sum = scf.for %s = %c0 to %steps step %c1 iter_args(%acc = %init) -> vector<[4]xi32> {
    %xv = vector.load %x[%s, %c0] : memref<?x8xi8>, vector<8xi8>
    %wv = vector.transfer_read %w[%s, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x?x8xi8>, vector<[4]x8xi8>
    %xw = arith.extsi %xv : vector<8xi8> to vector<8xi32>
    %ww = arith.extsi %wv : vector<[4]x8xi8> to vector<[4]x8xi32>
    %next = vector.contract {indexing_maps = [affine_map<(n, k) -> (k)>, affine_map<(n, k) -> (n, k)>, affine_map<(n, k) -> (n)>], iterator_types = ["parallel", "reduction"], kind = #vector.kind<add>} %xw, %ww, %acc : vector<8xi32>, vector<[4]x8xi32> into vector<[4]xi32>
    scf.yield %next : vector<[4]xi32>
  }
  vector.store %sum, %y[%c0] : memref<?xi32>, vector<[4]xi32>
  return
}
