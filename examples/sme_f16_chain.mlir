// Two widened outer products chained through the accumulator.
func.func @kernel(%a: memref<?x?xf16>, %b: memref<?x?xf16>, %c: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %zero = arith.constant 0.0 : f32
  %depth = memref.dim %a, %c0 : memref<?x?xf16>
  %init = vector.transfer_read %c[%c0, %c0], %zero {in_bounds = [true, true]} : memref<?x?xf32>, vector<[4]x[4]xf32>
  %sum = scf.for %k = %c0 to %depth step %c2 iter_args(%acc = %init) -> vector<[4]x[4]xf32> {
    %a0 = vector.load %a[%k, %c0] : memref<?x?xf16>, vector<[4]xf16>
    %b0 = vector.load %b[%k, %c0] : memref<?x?xf16>, vector<[4]xf16>
    %aw0 = arith.extf %a0 : vector<[4]xf16> to vector<[4]xf32>
    %bw0 = arith.extf %b0 : vector<[4]xf16> to vector<[4]xf32>
    %p0 = vector.outerproduct %aw0, %bw0, %acc : vector<[4]xf32>, vector<[4]xf32>
    %k1 = arith.addi %k, %c1 : index
    %a1 = vector.load %a[%k1, %c0] : memref<?x?xf16>, vector<[4]xf16>
    %b1 = vector.load %b[%k1, %c0] : memref<?x?xf16>, vector<[4]xf16>
    %aw1 = arith.extf %a1 : vector<[4]xf16> to vector<[4]xf32>
    %bw1 = arith.extf %b1 : vector<[4]xf16> to vector<[4]xf32>
    %p1 = vector.outerproduct %aw1, %bw1, %p0 : vector<[4]xf32>, vector<[4]xf32>
    scf.yield %p1 : vector<[4]x[4]xf32>
  }
  vector.transfer_write %sum, %c[%c0, %c0] {in_bounds = [true, true]} : vector<[4]x[4]xf32>, memref<?x?xf32>
  return
}
