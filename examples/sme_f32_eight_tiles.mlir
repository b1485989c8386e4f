// Eight live f32 tiles, where ZA holds four.
func.func @kernel(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %zero = arith.constant 0.0 : f32
  %depth = memref.dim %a, %c0 : memref<?x?xf32>
  %init = vector.transfer_read %c[%c0, %c0], %zero {in_bounds = [true, true]} : memref<?x?xf32>, vector<[8]x[16]xf32>
  %sum = scf.for %k = %c0 to %depth step %c1 iter_args(%acc = %init) -> vector<[8]x[16]xf32> {
    %a0 = vector.load %a[%k, %c0] : memref<?x?xf32>, vector<[8]xf32>
    %b0 = vector.load %b[%k, %c0] : memref<?x?xf32>, vector<[16]xf32>
    %p0 = vector.outerproduct %a0, %b0, %acc : vector<[8]xf32>, vector<[16]xf32>
    scf.yield %p0 : vector<[8]x[16]xf32>
  }
  vector.transfer_write %sum, %c[%c0, %c0] {in_bounds = [true, true]} : vector<[8]x[16]xf32>, memref<?x?xf32>
  return
}
