// Four widened outer products chained through the accumulator, four tiles.
func.func @kernel(%a: memref<?x?xi8>, %b: memref<?x?xi8>, %c: memref<?x?xi32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %zero = arith.constant 0 : i32
  %depth = memref.dim %a, %c0 : memref<?x?xi8>
  %init = vector.transfer_read %c[%c0, %c0], %zero {in_bounds = [true, true]} : memref<?x?xi32>, vector<[8]x[8]xi32>
  %sum = scf.for %k = %c0 to %depth step %c4 iter_args(%acc = %init) -> vector<[8]x[8]xi32> {
    %a0 = vector.load %a[%k, %c0] : memref<?x?xi8>, vector<[8]xi8>
    %b0 = vector.load %b[%k, %c0] : memref<?x?xi8>, vector<[8]xi8>
    %aw0 = arith.extsi %a0 : vector<[8]xi8> to vector<[8]xi32>
    %bw0 = arith.extsi %b0 : vector<[8]xi8> to vector<[8]xi32>
    %p0 = vector.outerproduct %aw0, %bw0, %acc : vector<[8]xi32>, vector<[8]xi32>
    %k1 = arith.addi %k, %c1 : index
    %a1 = vector.load %a[%k1, %c0] : memref<?x?xi8>, vector<[8]xi8>
    %b1 = vector.load %b[%k1, %c0] : memref<?x?xi8>, vector<[8]xi8>
    %aw1 = arith.extsi %a1 : vector<[8]xi8> to vector<[8]xi32>
    %bw1 = arith.extsi %b1 : vector<[8]xi8> to vector<[8]xi32>
    %p1 = vector.outerproduct %aw1, %bw1, %p0 : vector<[8]xi32>, vector<[8]xi32>
    %k2 = arith.addi %k, %c2 : index
    %a2 = vector.load %a[%k2, %c0] : memref<?x?xi8>, vector<[8]xi8>
    %b2 = vector.load %b[%k2, %c0] : memref<?x?xi8>, vector<[8]xi8>
    %aw2 = arith.extsi %a2 : vector<[8]xi8> to vector<[8]xi32>
    %bw2 = arith.extsi %b2 : vector<[8]xi8> to vector<[8]xi32>
    %p2 = vector.outerproduct %aw2, %bw2, %p1 : vector<[8]xi32>, vector<[8]xi32>
    %k3 = arith.addi %k, %c3 : index
    %a3 = vector.load %a[%k3, %c0] : memref<?x?xi8>, vector<[8]xi8>
    %b3 = vector.load %b[%k3, %c0] : memref<?x?xi8>, vector<[8]xi8>
    %aw3 = arith.extsi %a3 : vector<[8]xi8> to vector<[8]xi32>
    %bw3 = arith.extsi %b3 : vector<[8]xi8> to vector<[8]xi32>
    %p3 = vector.outerproduct %aw3, %bw3, %p2 : vector<[8]xi32>, vector<[8]xi32>
    scf.yield %p3 : vector<[8]x[8]xi32>
  }
  vector.transfer_write %sum, %c[%c0, %c0] {in_bounds = [true, true]} : vector<[8]x[8]xi32>, memref<?x?xi32>
  return
}
