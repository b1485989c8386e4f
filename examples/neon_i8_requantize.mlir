// A quantized layer: bias, products, a fixed-point scale per channel, rounding, a zero point, a clamp, int8 out.
func.func @kernel(%a: memref<?x4x8xi8>, %b: memref<?x8x8xi8>, %bias: memref<8xi32>, %scale: memref<8xi32>, %out: memref<4x8xi8>, %zero_point: i32) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %pad = arith.constant 0 : i8
  %half = arith.constant dense<1073741824> : vector<4x8xi64>
  %shift = arith.constant dense<31> : vector<4x8xi64>
  %low = arith.constant dense<-128> : vector<4x8xi32>
  %high = arith.constant dense<127> : vector<4x8xi32>
  %steps = memref.dim %a, %c0 : memref<?x4x8xi8>
  %bias_row = vector.load %bias[%c0] : memref<8xi32>, vector<8xi32>
  %init = vector.broadcast %bias_row : vector<8xi32> to vector<4x8xi32>
  %sum = scf.for %s = %c0 to %steps step %c1 iter_args(%acc = %init) -> vector<4x8xi32> {
    %av = vector.transfer_read %a[%s, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x4x8xi8>, vector<4x8xi8>
    %bv = vector.transfer_read %b[%s, %c0, %c0], %pad {in_bounds = [true, true]} : memref<?x8x8xi8>, vector<8x8xi8>
    %aw = arith.extsi %av : vector<4x8xi8> to vector<4x8xi32>
    %bw = arith.extsi %bv : vector<8x8xi8> to vector<8x8xi32>
    %next = vector.contract {indexing_maps = [affine_map<(m, n, k) -> (m, k)>, affine_map<(m, n, k) -> (n, k)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<add>} %aw, %bw, %acc : vector<4x8xi32>, vector<8x8xi32> into vector<4x8xi32>
    scf.yield %next : vector<4x8xi32>
  }
  %scale_row = vector.load %scale[%c0] : memref<8xi32>, vector<8xi32>
  %scales = vector.broadcast %scale_row : vector<8xi32> to vector<4x8xi32>
  %sum64 = arith.extsi %sum : vector<4x8xi32> to vector<4x8xi64>
  %scales64 = arith.extsi %scales : vector<4x8xi32> to vector<4x8xi64>
  %product = arith.muli %sum64, %scales64 : vector<4x8xi64>
  %nudged = arith.addi %product, %half : vector<4x8xi64>
  %shifted = arith.shrsi %nudged, %shift : vector<4x8xi64>
  %scaled = arith.trunci %shifted : vector<4x8xi64> to vector<4x8xi32>
  %points = vector.broadcast %zero_point : i32 to vector<4x8xi32>
  %moved = arith.addi %scaled, %points : vector<4x8xi32>
  %floored = arith.maxsi %moved, %low : vector<4x8xi32>
  %clamped = arith.minsi %floored, %high : vector<4x8xi32>
  %bytes = arith.trunci %clamped : vector<4x8xi32> to vector<4x8xi8>
  vector.transfer_write %bytes, %out[%c0, %c0] {in_bounds = [true, true]} : vector<4x8xi8>, memref<4x8xi8>
  return
}
