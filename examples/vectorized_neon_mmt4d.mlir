// A matmul on packed blocks, as loops around one contraction.
func.func @kernel(%a: memref<?x?x8x8xi8> {llvm.noalias}, %b: memref<?x?x8x8xi8> {llvm.noalias}, %c: memref<?x?x8x8xi32> {llvm.noalias}) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 0 : i8
  %zero = arith.constant 0 : i32
  %rows = memref.dim %a, %c0 : memref<?x?x8x8xi8>
  %cols = memref.dim %b, %c0 : memref<?x?x8x8xi8>
  %depth = memref.dim %a, %c1 : memref<?x?x8x8xi8>
  scf.for %i = %c0 to %rows step %c1 {
    scf.for %j = %c0 to %cols step %c1 {
      %init = vector.transfer_read %c[%i, %j, %c0, %c0], %zero {in_bounds = [true, true]} : memref<?x?x8x8xi32>, vector<8x8xi32>
      %sum = scf.for %k = %c0 to %depth step %c1 iter_args(%acc = %init) -> vector<8x8xi32> {
        %av = vector.transfer_read %a[%i, %k, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x?x8x8xi8>, vector<8x8xi8>
        %bv = vector.transfer_read %b[%j, %k, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x?x8x8xi8>, vector<8x8xi8>
        %aw = arith.extsi %av : vector<8x8xi8> to vector<8x8xi32>
        %bw = arith.extsi %bv : vector<8x8xi8> to vector<8x8xi32>
        %next = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %aw, %bw, %acc : vector<8x8xi32>, vector<8x8xi32> into vector<8x8xi32>
        scf.yield %next : vector<8x8xi32>
      }
      vector.transfer_write %sum, %c[%i, %j, %c0, %c0] {in_bounds = [true, true]} : vector<8x8xi32>, memref<?x?x8x8xi32>
    }
  }
  return
}
