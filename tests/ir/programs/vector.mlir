#product = {indexing_maps = [affine_map<(m, n, k) -> (k, m)>, affine_map<(m, n, k) -> (k, n)>, affine_map<(m, n, k) -> (m, n)>], iterator_types = ["parallel", "parallel", "reduction"], kind = #vector.kind<maxsi>}
func.func @contract(%a: vector<2x4xi8>, %b: vector<2x[8]xi8>, %c: vector<4x[8]xi32>, %m: vector<4x[8]x2xi1>) {
  %0 = vector.contract #product %a, %b, %c : vector<2x4xi8>, vector<2x[8]xi8> into vector<4x[8]xi32>
  %1 = vector.mask %m { vector.contract #product %a, %b, %0 : vector<2x4xi8>, vector<2x[8]xi8> into vector<4x[8]xi32> } : vector<4x[8]x2xi1> -> vector<4x[8]xi32>
  return
}
// -----
func.func @dot(%a: vector<4xf32>, %x: f32) {
  %0 = vector.contract {indexing_maps = [affine_map<(k) -> (k)>, affine_map<(k) -> (k)>, affine_map<(k) -> ()>], iterator_types = ["reduction"]} %a, %a, %x : vector<4xf32>, vector<4xf32> into f32
  return
}
// -----
func.func @products(%a: vector<4xf32>, %b: vector<[2]xf32>, %x: f32, %m: vector<4x[2]xi1>) {
  %0 = vector.outerproduct %a, %b : vector<4xf32>, vector<[2]xf32>
  %1 = vector.mask %m { vector.outerproduct %a, %b, %0 {kind = #vector.kind<maximumf>} : vector<4xf32>, vector<[2]xf32> } : vector<4x[2]xi1> -> vector<4x[2]xf32>
  %2 = vector.outerproduct %a, %x, %a : vector<4xf32>, f32
  %3 = vector.fma %b, %b, %b : vector<[2]xf32>
  return
}
// -----
func.func @reductions(%a: vector<4xi32>, %b: vector<4x[2]xi32>, %x: i32) {
  %0 = vector.reduction <xor>, %a, %x : vector<4xi32> into i32
  %1 = vector.multi_reduction <minui>, %b, %a [1] : vector<4x[2]xi32> to vector<4xi32>
  %2 = vector.multi_reduction <add>, %b, %x [0, 1] : vector<4x[2]xi32> to i32
  %3:2 = vector.scan <mul>, %b, %a {inclusive = true, reduction_dim = 1} : vector<4x[2]xi32>, vector<4xi32>
  return
}
// -----
func.func @masks(%n: index) {
  %0 = vector.vscale
  %1 = vector.step : vector<[4]xindex>
  %2 = vector.create_mask %n, %0 : vector<2x[4]xi1>
  %3 = vector.constant_mask [1, 4] : vector<2x[4]xi1>
  %4 = vector.constant_mask [1] : vector<i1>
  %5 = vector.mask %2 { vector.yield %n : index } : vector<2x[4]xi1> -> index
  vector.print %1 : vector<[4]xindex> punctuation <comma>
  vector.print str "done\n"
  vector.print
  return
}
// -----
func.func @transfers(%m: memref<?x8x4xf32>, %n: index, %x: f32, %k: vector<2x[4]xi1>) {
  %0 = vector.transfer_read %m[%n, %n, %n], %x, %k {in_bounds = [true, true, false], permutation_map = affine_map<(i, j, k) -> (k, 0, i)>} : memref<?x8x4xf32>, vector<[4]x3x2xf32>
  %1 = vector.transfer_read %m[%n, %n, %n], %x : memref<?x8x4xf32>, vector<2x[4]xf32>
  vector.mask %k { vector.transfer_write %1, %m[%n, %n, %n] : vector<2x[4]xf32>, memref<?x8x4xf32> } : vector<2x[4]xi1>
  return
}
// -----
func.func @other_transfers(%t: tensor<?xf32>, %s: memref<f32>, %r: memref<8xvector<4xf32>>, %n: index, %x: f32, %v: vector<4xf32>) {
  %0 = vector.transfer_write %v, %t[%n] {in_bounds = [true]} : vector<4xf32>, tensor<?xf32>
  %1 = vector.transfer_read %s[], %x : memref<f32>, vector<f32>
  %2 = vector.transfer_read %r[%n], %v : memref<8xvector<4xf32>>, vector<2x4xf32>
  %3 = vector.load %r[%n] : memref<8xvector<4xf32>>, vector<4xf32>
  return
}
// -----
func.func @loads(%m: memref<?x8xf32>, %n: index, %k: vector<4xi1>, %v: vector<4xf32>) {
  %0 = vector.load %m[%n, %n] {alignment = 16} : memref<?x8xf32>, vector<2x4xf32>
  vector.store %v, %m[%n, %n] : memref<?x8xf32>, vector<4xf32>
  %1 = vector.maskedload %m[%n, %n], %k, %v : memref<?x8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.maskedstore %m[%n, %n], %k, %v : memref<?x8xf32>, vector<4xi1>, vector<4xf32>
  return
}
// -----
func.func @scattered(%m: memref<8xf32>, %n: index, %k: vector<4xi1>, %v: vector<4xf32>, %at: vector<4xi32>) {
  %0 = vector.expandload %m[%n], %k, %v : memref<8xf32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.compressstore %m[%n], %k, %v : memref<8xf32>, vector<4xi1>, vector<4xf32>
  %1 = vector.gather %m[%n] [%at], %k, %v : memref<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32> into vector<4xf32>
  vector.scatter %m[%n] [%at], %k, %v : memref<8xf32>, vector<4xi32>, vector<4xi1>, vector<4xf32>
  %2 = vector.type_cast %m : memref<8xf32> to memref<vector<8xf32>>
  return
}
// -----
func.func @reshapes(%a: vector<1x[4]xi16>, %x: i16) {
  %0 = vector.broadcast %x : i16 to vector<2x2xi16>
  %1 = vector.broadcast %a : vector<1x[4]xi16> to vector<3x2x[4]xi16>
  %2 = vector.shape_cast %a : vector<1x[4]xi16> to vector<2x[2]xi16>
  %3 = vector.bitcast %a : vector<1x[4]xi16> to vector<1x[2]xf32>
  %4 = vector.transpose %a, [1, 0] : vector<1x[4]xi16> to vector<[4]x1xi16>
  %5 = vector.interleave %a, %a : vector<1x[4]xi16> -> vector<1x[8]xi16>
  %6:2 = vector.deinterleave %a : vector<1x[4]xi16> -> vector<1x[2]xi16>
  return
}
// -----
func.func @positions(%a: vector<3x[4]xi8>, %n: index) {
  %0 = vector.extract %a[2] : vector<[4]xi8> from vector<3x[4]xi8>
  %1 = vector.extract %a[%n, 1] : i8 from vector<3x[4]xi8>
  %2 = vector.insert %1, %a [-1, %n] : i8 into vector<3x[4]xi8>
  %3 = vector.scalable.extract %0[2] : vector<2xi8> from vector<[4]xi8>
  %4 = vector.scalable.insert %3, %0[0] : vector<2xi8> into vector<[4]xi8>
  return
}
// -----
func.func @slices(%a: vector<4x8x[2]xi8>) {
  %0 = vector.extract_strided_slice %a {offsets = [1, 4], sizes = [2, 4], strides = [1, 1]} : vector<4x8x[2]xi8> to vector<2x4x[2]xi8>
  %1 = vector.insert_strided_slice %0, %a {offsets = [2, 3, 0], strides = [1, 1, 1]} : vector<2x4x[2]xi8> into vector<4x8x[2]xi8>
  return
}
// -----
func.func @shuffles(%a: vector<2x2xf32>, %b: vector<1x2xf32>) {
  %0 = vector.shuffle %a, %b [2, -1, 0] : vector<2x2xf32>, vector<1x2xf32>
  %1:2 = vector.to_elements %b : vector<1x2xf32>
  %2 = vector.from_elements %1#1, %1#0 : vector<2xf32>
  return
}
