// A row-major linalg.matmul as MLIR 22 tiles, vectorizes and hoists it, at [[8], [8], 1].
#map = affine_map<(d0)[s0, s1] -> (-d0 + s0, s1)>
#map1 = affine_map<(d0, d1, d2) -> (d0, d2)>
#map2 = affine_map<(d0, d1, d2) -> (d2, d1)>
#map3 = affine_map<(d0, d1, d2) -> (d0, d1)>
module {
  func.func @kernel(%arg0: memref<?x?xf32> {llvm.noalias}, %arg1: memref<?x?xf32> {llvm.noalias}, %arg2: memref<?x?xf32> {llvm.noalias}) {
    %cst = arith.constant 0.000000e+00 : f32
    %c8 = arith.constant 8 : index
    %c1 = arith.constant 1 : index
    %c0 = arith.constant 0 : index
    %dim = memref.dim %arg0, %c0 : memref<?x?xf32>
    %dim_0 = memref.dim %arg0, %c1 : memref<?x?xf32>
    %dim_1 = memref.dim %arg1, %c1 : memref<?x?xf32>
    %vscale = vector.vscale
    %c8_vscale = arith.muli %vscale, %c8 : index
    scf.for %arg3 = %c0 to %dim step %c8_vscale {
      scf.for %arg4 = %c0 to %dim_1 step %c8_vscale {
        %0 = affine.min #map(%arg3)[%dim, %c8_vscale]
        %1 = affine.min #map(%arg4)[%dim_1, %c8_vscale]
        %2 = vector.create_mask %0, %c1 : vector<[8]x1xi1>
        %3 = vector.create_mask %c1, %1 : vector<1x[8]xi1>
        %4 = vector.create_mask %0, %1 : vector<[8]x[8]xi1>
        %5 = vector.create_mask %0, %1, %c1 : vector<[8]x[8]x1xi1>
        %subview = memref.subview %arg2[%arg3, %arg4] [%0, %1] [1, 1] : memref<?x?xf32> to memref<?x?xf32, strided<[?, 1], offset: ?>>
        %6 = vector.transfer_read %subview[%c0, %c0], %cst, %4 {in_bounds = [true, true]} : memref<?x?xf32, strided<[?, 1], offset: ?>>, vector<[8]x[8]xf32>
        %7 = scf.for %arg5 = %c0 to %dim_0 step %c1 iter_args(%arg6 = %6) -> (vector<[8]x[8]xf32>) {
          %subview_2 = memref.subview %arg0[%arg3, %arg5] [%0, 1] [1, 1] : memref<?x?xf32> to memref<?x1xf32, strided<[?, 1], offset: ?>>
          %subview_3 = memref.subview %arg1[%arg5, %arg4] [1, %1] [1, 1] : memref<?x?xf32> to memref<1x?xf32, strided<[?, 1], offset: ?>>
          %8 = vector.transfer_read %subview_2[%c0, %c0], %cst, %2 {in_bounds = [true, true]} : memref<?x1xf32, strided<[?, 1], offset: ?>>, vector<[8]x1xf32>
          %9 = vector.transfer_read %subview_3[%c0, %c0], %cst, %3 {in_bounds = [true, true]} : memref<1x?xf32, strided<[?, 1], offset: ?>>, vector<1x[8]xf32>
          %10 = vector.mask %5 { vector.contract {indexing_maps = [#map1, #map2, #map3], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %8, %9, %arg6 : vector<[8]x1xf32>, vector<1x[8]xf32> into vector<[8]x[8]xf32> } : vector<[8]x[8]x1xi1> -> vector<[8]x[8]xf32>
          scf.yield %10 : vector<[8]x[8]xf32>
        }
        vector.transfer_write %7, %subview[%c0, %c0], %4 {in_bounds = [true, true]} : vector<[8]x[8]xf32>, memref<?x?xf32, strided<[?, 1], offset: ?>>
      }
    }
    return
  }
}
