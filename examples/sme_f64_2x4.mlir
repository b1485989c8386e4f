// Eight f64 tiles.
func.func @kernel(%a: memref<?x?xf64>, %b: memref<?x?xf64>, %c: memref<?x?xf64>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f64
  %depth = memref.dim %a, %c0 : memref<?x?xf64>
  %init = vector.transfer_read %c[%c0, %c0], %zero {in_bounds = [true, true]} : memref<?x?xf64>, vector<[4]x[8]xf64>
  %sum = scf.for %k = %c0 to %depth step %c1 iter_args(%acc = %init) -> vector<[4]x[8]xf64> {
    %a0 = vector.load %a[%k, %c0] : memref<?x?xf64>, vector<[4]xf64>
    %b0 = vector.load %b[%k, %c0] : memref<?x?xf64>, vector<[8]xf64>
    %p0 = vector.outerproduct %a0, %b0, %acc : vector<[4]xf64>, vector<[8]xf64>
    scf.yield %p0 : vector<[4]x[8]xf64>
  }
  vector.transfer_write %sum, %c[%c0, %c0] {in_bounds = [true, true]} : vector<[4]x[8]xf64>, memref<?x?xf64>
  return
}
