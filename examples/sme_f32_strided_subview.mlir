// Windows at run-time offsets: every other row of a, and every other row and column of c.
func.func @kernel(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>, %i: index, %j: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0.0 : f32
  %vscale = vector.vscale
  %side = arith.muli %c4, %vscale : index
  %depth = memref.dim %b, %c0 : memref<?x?xf32>
  %rows = memref.subview %a[%i, %j] [%depth, %side] [2, 1] : memref<?x?xf32> to memref<?x?xf32, strided<[?, 1], offset: ?>>
  %grid = memref.subview %c[%i, %j] [%side, %side] [2, 2] : memref<?x?xf32> to memref<?x?xf32, strided<[?, 2], offset: ?>>
  %init = vector.transfer_read %grid[%c0, %c0], %zero {in_bounds = [true, true]} : memref<?x?xf32, strided<[?, 2], offset: ?>>, vector<[4]x[4]xf32>
  %sum = scf.for %k = %c0 to %depth step %c1 iter_args(%acc = %init) -> vector<[4]x[4]xf32> {
    %av = vector.load %rows[%k, %c0] : memref<?x?xf32, strided<[?, 1], offset: ?>>, vector<[4]xf32>
    %bv = vector.load %b[%k, %c0] : memref<?x?xf32>, vector<[4]xf32>
    %next = vector.outerproduct %av, %bv, %acc : vector<[4]xf32>, vector<[4]xf32>
    scf.yield %next : vector<[4]x[4]xf32>
  }
  vector.transfer_write %sum, %grid[%c0, %c0] {in_bounds = [true, true]} : vector<[4]x[4]xf32>, memref<?x?xf32, strided<[?, 2], offset: ?>>
  return
}
