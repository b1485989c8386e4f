func.func @memory(%n: index, %x: f32) {
  %0 = memref.alloc(%n) {alignment = 64} : memref<?x4xf32>
  %1 = memref.alloca()[%n] : memref<2x4xf32, strided<[4, 1], offset: ?>, 3>
  memref.store %x, %0[%n, %n] {nontemporal = true} : memref<?x4xf32>
  %2 = memref.load %0[%n, %n] : memref<?x4xf32>
  memref.copy %1, %0 : memref<2x4xf32, strided<[4, 1], offset: ?>, 3> to memref<?x4xf32>
  memref.dealloc %0 : memref<?x4xf32>
  return
}
// -----
func.func @queries(%m: memref<?x4xf32>, %n: index) {
  %0 = memref.dim %m, %n : memref<?x4xf32>
  %1 = memref.rank %m : memref<?x4xf32>
  %2 = memref.assume_alignment %m, 16 : memref<?x4xf32>
  %3 = memref.extract_aligned_pointer_as_index %m : memref<?x4xf32> -> index
  %base, %offset, %sizes:2, %strides:2 = memref.extract_strided_metadata %m : memref<?x4xf32> -> memref<f32>, index, index, index, index, index
  return
}
// -----
memref.global "private" constant @table : memref<2x2xi8> = dense<[[1, 2], [3, 4]]> {alignment = 16}
memref.global @scratch : memref<8xf32> = uninitialized
memref.global "private" @outside : memref<i32>
func.func @globals() {
  %0 = memref.get_global @table : memref<2x2xi8>
  return
}
// -----
func.func @casts(%m: memref<8x4xf32>, %n: index) {
  %0 = memref.cast %m : memref<8x4xf32> to memref<?x?xf32, strided<[?, 1], offset: ?>>
  %1 = memref.cast %m : memref<8x4xf32> to memref<*xf32>
  %2 = memref.reinterpret_cast %m to offset: [2], sizes: [%n, 3], strides: [3, 1] : memref<8x4xf32> to memref<?x3xf32, strided<[3, 1], offset: 2>>
  %3 = memref.transpose %m (i, j) -> (j, i) : memref<8x4xf32> to memref<4x8xf32, strided<[1, 4]>>
  return
}
// -----
func.func @subviews(%m: memref<8x4x16xf32>, %n: index) {
  %0 = memref.subview %m[1, 0, 2] [2, 4, 4] [2, 1, 3] : memref<8x4x16xf32> to memref<2x4x4xf32, strided<[128, 16, 3], offset: 66>>
  %1 = memref.subview %m[%n, 0, 0] [1, 1, %n] [1, 1, 1] : memref<8x4x16xf32> to memref<1x?xf32, strided<[16, 1], offset: ?>>
  %2 = memref.subview %m[0, 0, 0] [1, 4, 16] [1, 1, 1] : memref<8x4x16xf32> to memref<4x16xf32>
  return
}
// -----
func.func @reshapes(%m: memref<?x4x2xf32>, %one: memref<1x1xi8>, %n: index) {
  %0 = memref.collapse_shape %m [[0, 1], [2]] : memref<?x4x2xf32> into memref<?x2xf32>
  %1 = memref.expand_shape %m [[0, 1], [2], [3]] output_shape [%n, 3, 4, 2] : memref<?x4x2xf32> into memref<?x3x4x2xf32>
  %2 = memref.collapse_shape %one [] : memref<1x1xi8> into memref<i8>
  return
}
// -----
func.func @strided_reshapes(%s: memref<3x4x2xf32, strided<[20, 4, 2], offset: 5>>) {
  %0 = memref.collapse_shape %s [[0], [1, 2]] : memref<3x4x2xf32, strided<[20, 4, 2], offset: 5>> into memref<3x8xf32, strided<[20, 2], offset: 5>>
  %1 = memref.expand_shape %s [[0], [1, 2], [3]] output_shape [3, 2, 2, 2] : memref<3x4x2xf32, strided<[20, 4, 2], offset: 5>> into memref<3x2x2x2xf32, strided<[20, 8, 4, 2], offset: 5>>
  return
}
// -----
func.func @bytes(%m: memref<64xi8>, %n: index) {
  %0 = memref.view %m[%n][%n] : memref<64xi8> to memref<?x2xf32>
  %1 = memref.memory_space_cast %m : memref<64xi8> to memref<64xi8, 1>
  memref.prefetch %m[%n], write, locality<3>, data : memref<64xi8>
  return
}
