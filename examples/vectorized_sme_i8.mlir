// A row-major linalg.matmul straight from MLIR 22's vectorizer, at [[8], [8], 4].
#map = affine_map<(d0)[s0, s1] -> (-d0 + s0, s1)>
#map1 = affine_map<(d0)[s0] -> (-d0 + s0, 4)>
#map2 = affine_map<(d0, d1) -> (d0, 0, d1)>
#map3 = affine_map<(d0, d1) -> (0, d1, d0)>
module {
  func.func @kernel(%arg0: memref<?x?xi8> {llvm.noalias}, %arg1: memref<?x?xi8> {llvm.noalias}, %arg2: memref<?x?xi32> {llvm.noalias}) {
    %0 = ub.poison : i32
    %1 = ub.poison : i8
    %c4 = arith.constant 4 : index
    %c8 = arith.constant 8 : index
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %dim = memref.dim %arg0, %c0 : memref<?x?xi8>
    %dim_0 = memref.dim %arg0, %c1 : memref<?x?xi8>
    %dim_1 = memref.dim %arg1, %c1 : memref<?x?xi8>
    %vscale = vector.vscale
    %c8_vscale = arith.muli %vscale, %c8 : index
    scf.for %arg3 = %c0 to %dim step %c8_vscale {
      scf.for %arg4 = %c0 to %dim_1 step %c8_vscale {
        scf.for %arg5 = %c0 to %dim_0 step %c4 {
          %2 = affine.min #map(%arg3)[%dim, %c8_vscale]
          %3 = affine.min #map(%arg4)[%dim_1, %c8_vscale]
          %4 = affine.min #map1(%arg5)[%dim_0]
          %subview = memref.subview %arg0[%arg3, %arg5] [%2, %4] [1, 1] : memref<?x?xi8> to memref<?x?xi8, strided<[?, 1], offset: ?>>
          %subview_2 = memref.subview %arg1[%arg5, %arg4] [%4, %3] [1, 1] : memref<?x?xi8> to memref<?x?xi8, strided<[?, 1], offset: ?>>
          %subview_3 = memref.subview %arg2[%arg3, %arg4] [%2, %3] [1, 1] : memref<?x?xi32> to memref<?x?xi32, strided<[?, 1], offset: ?>>
          %5 = vector.create_mask %2, %4 : vector<[8]x4xi1>
          %6 = vector.mask %5 { vector.transfer_read %subview[%c0, %c0], %1 {in_bounds = [true, true, true], permutation_map = #map2} : memref<?x?xi8, strided<[?, 1], offset: ?>>, vector<[8]x[8]x4xi8> } : vector<[8]x4xi1> -> vector<[8]x[8]x4xi8>
          %7 = vector.create_mask %4, %3 : vector<4x[8]xi1>
          %8 = vector.mask %7 { vector.transfer_read %subview_2[%c0, %c0], %1 {in_bounds = [true, true, true], permutation_map = #map3} : memref<?x?xi8, strided<[?, 1], offset: ?>>, vector<[8]x[8]x4xi8> } : vector<4x[8]xi1> -> vector<[8]x[8]x4xi8>
          %9 = vector.create_mask %2, %3 : vector<[8]x[8]xi1>
          %10 = vector.mask %9 { vector.transfer_read %subview_3[%c0, %c0], %0 {in_bounds = [true, true]} : memref<?x?xi32, strided<[?, 1], offset: ?>>, vector<[8]x[8]xi32> } : vector<[8]x[8]xi1> -> vector<[8]x[8]xi32>
          %11 = arith.extsi %6 : vector<[8]x[8]x4xi8> to vector<[8]x[8]x4xi32>
          %12 = arith.extsi %8 : vector<[8]x[8]x4xi8> to vector<[8]x[8]x4xi32>
          %13 = arith.muli %11, %12 : vector<[8]x[8]x4xi32>
          %14 = vector.create_mask %2, %3, %4 : vector<[8]x[8]x4xi1>
          %15 = vector.mask %14 { vector.multi_reduction <add>, %13, %10 [2] : vector<[8]x[8]x4xi32> to vector<[8]x[8]xi32> } : vector<[8]x[8]x4xi1> -> vector<[8]x[8]xi32>
          vector.mask %9 { vector.transfer_write %15, %subview_3[%c0, %c0] {in_bounds = [true, true]} : vector<[8]x[8]xi32>, memref<?x?xi32, strided<[?, 1], offset: ?>> } : vector<[8]x[8]xi1>
        }
      }
    }
    return
  }
}
