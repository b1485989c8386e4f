// A whole masked GEMM with ragged edges.
func.func @kernel(%a: memref<?x?xf32>, %b: memref<?x?xf32>, %c: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %base_m = arith.constant 8 : index
  %base_n = arith.constant 8 : index
  %pad = arith.constant 0.0 : f32
  %zero = arith.constant 0.0 : f32
  %vscale = vector.vscale
  %tile_m = arith.muli %base_m, %vscale : index
  %tile_n = arith.muli %base_n, %vscale : index
  %depth = memref.dim %a, %c0 : memref<?x?xf32>
  %rows = memref.dim %c, %c0 : memref<?x?xf32>
  %cols = memref.dim %c, %c1 : memref<?x?xf32>
  scf.for %i = %c0 to %rows step %tile_m {
    scf.for %j = %c0 to %cols step %tile_n {
      %m = affine.min affine_map<(i)[size, step] -> (size - i, step)>(%i)[%rows, %tile_m]
      %n = affine.min affine_map<(j)[size, step] -> (size - j, step)>(%j)[%cols, %tile_n]
      %mask_m = vector.create_mask %m : vector<[8]xi1>
      %mask_n = vector.create_mask %n : vector<[8]xi1>
      %mask = vector.create_mask %m, %n : vector<[8]x[8]xi1>
      %init = vector.transfer_read %c[%i, %j], %zero, %mask {in_bounds = [true, true]} : memref<?x?xf32>, vector<[8]x[8]xf32>
      %sum = scf.for %k = %c0 to %depth step %c1 iter_args(%acc = %init) -> vector<[8]x[8]xf32> {
        %av = vector.transfer_read %a[%k, %i], %pad, %mask_m {in_bounds = [true]} : memref<?x?xf32>, vector<[8]xf32>
        %bv = vector.transfer_read %b[%k, %j], %pad, %mask_n {in_bounds = [true]} : memref<?x?xf32>, vector<[8]xf32>
        %next = vector.mask %mask { vector.outerproduct %av, %bv, %acc : vector<[8]xf32>, vector<[8]xf32> } : vector<[8]x[8]xi1> -> vector<[8]x[8]xf32>
        scf.yield %next : vector<[8]x[8]xf32>
      }
      vector.transfer_write %sum, %c[%i, %j], %mask {in_bounds = [true, true]} : vector<[8]x[8]xf32>, memref<?x?xf32>
    }
  }
  return
}
