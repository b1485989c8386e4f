func.func @tiles(%m: memref<?x?xf32>, %n: index, %x: f32, %k: vector<[4]x[4]xi1>) {
  %0 = arm_sme.get_tile {tile_id = 1 : i32} : vector<[4]x[4]xf32>
  %1 = arm_sme.zero : vector<[1]x[1]xi128>
  %2 = arm_sme.copy_tile %0 : vector<[4]x[4]xf32>
  %3 = arm_sme.streaming_vl <word>
  %4 = arm_sme.tile_load %m[%n, %n], %x, %k layout<vertical> : memref<?x?xf32>, vector<[4]x[4]xf32>
  arm_sme.tile_store %4, %m[%n, %n], %k : memref<?x?xf32>, vector<[4]x[4]xf32>
  return
}
// -----
func.func @slices(%m: memref<?xf32>, %n: index, %t: vector<[4]x[4]xf32>, %p: vector<[4]xi1>) {
  %0 = arm_sme.load_tile_slice %m[%n], %p, %t, %n : memref<?xf32>, vector<[4]xi1>, vector<[4]x[4]xf32>
  arm_sme.store_tile_slice %0, %n, %p, %m[%n] layout<vertical> : memref<?xf32>, vector<[4]xi1>, vector<[4]x[4]xf32>
  %1 = arm_sme.extract_tile_slice %t[%n] layout<vertical> : vector<[4]xf32> from vector<[4]x[4]xf32>
  %2 = arm_sme.insert_tile_slice %1, %t[%n] : vector<[4]xf32> into vector<[4]x[4]xf32>
  return
}
// -----
func.func @products(%a: vector<[4]xf32>, %h: vector<[8]xbf16>, %p: vector<[4]xi1>, %q: vector<[8]xi1>) {
  %0 = arm_sme.outerproduct %a, %a : vector<[4]xf32>, vector<[4]xf32>
  %1 = arm_sme.outerproduct %a, %a masks(%p, %p) kind<sub> acc(%0) : vector<[4]xf32>, vector<[4]xf32>
  %2 = arm_sme.fmopa_2way %h, %h acc(%1) masks(%q, %q) : vector<[8]xbf16>, vector<[8]xbf16> into vector<[4]x[4]xf32>
  %3 = arm_sme.fmops_2way %h, %h : vector<[8]xbf16>, vector<[8]xbf16> into vector<[4]x[4]xf32>
  return
}
// -----
func.func @from_halves(%a: vector<[8]xi16>) {
  %smopa_2way = arm_sme.smopa_2way %a, %a : vector<[8]xi16>, vector<[8]xi16> into vector<[4]x[4]xi32>
  %smops_2way = arm_sme.smops_2way %a, %a : vector<[8]xi16>, vector<[8]xi16> into vector<[4]x[4]xi32>
  %umopa_2way = arm_sme.umopa_2way %a, %a : vector<[8]xi16>, vector<[8]xi16> into vector<[4]x[4]xi32>
  %umops_2way = arm_sme.umops_2way %a, %a : vector<[8]xi16>, vector<[8]xi16> into vector<[4]x[4]xi32>
  %smopa_4way = arm_sme.smopa_4way %a, %a : vector<[8]xi16>, vector<[8]xi16> into vector<[2]x[2]xi64>
  %umops_4way = arm_sme.umops_4way %a, %a : vector<[8]xi16>, vector<[8]xi16> into vector<[2]x[2]xi64>
  return
}
// -----
func.func @from_bytes(%a: vector<[16]xi8>) {
  %smops_4way = arm_sme.smops_4way %a, %a : vector<[16]xi8>, vector<[16]xi8> into vector<[4]x[4]xi32>
  %umopa_4way = arm_sme.umopa_4way %a, %a : vector<[16]xi8>, vector<[16]xi8> into vector<[4]x[4]xi32>
  %sumopa_4way = arm_sme.sumopa_4way %a, %a : vector<[16]xi8>, vector<[16]xi8> into vector<[4]x[4]xi32>
  %sumops_4way = arm_sme.sumops_4way %a, %a : vector<[16]xi8>, vector<[16]xi8> into vector<[4]x[4]xi32>
  %usmopa_4way = arm_sme.usmopa_4way %a, %a : vector<[16]xi8>, vector<[16]xi8> into vector<[4]x[4]xi32>
  %usmops_4way = arm_sme.usmops_4way %a, %a : vector<[16]xi8>, vector<[16]xi8> into vector<[4]x[4]xi32>
  return
}
// -----
func.func @intrinsics(%i: i32, %at: !llvm.ptr, %p: vector<[4]xi1>, %v: vector<[4]xf32>) {
  %0 = "arm_sme.intr.cntsd"() : () -> i64
  "arm_sme.intr.zero"() <{tile_mask = 255 : i32}> : () -> ()
  "arm_sme.intr.str"(%i, %at, %i) : (i32, !llvm.ptr, i32) -> ()
  "arm_sme.intr.write.horiz"(%i, %p, %v) <{tile_id = 2 : i32}> : (i32, vector<[4]xi1>, vector<[4]xf32>) -> ()
  %horiz = "arm_sme.intr.read.horiz"(%v, %p, %i) <{tile_id = 2 : i32}> : (vector<[4]xf32>, vector<[4]xi1>, i32) -> vector<[4]xf32>
  "arm_sme.intr.write.vert"(%i, %p, %v) <{tile_id = 2 : i32}> : (i32, vector<[4]xi1>, vector<[4]xf32>) -> ()
  %vert = "arm_sme.intr.read.vert"(%v, %p, %i) <{tile_id = 2 : i32}> : (vector<[4]xf32>, vector<[4]xi1>, i32) -> vector<[4]xf32>
  return
}
// -----
func.func @slice_intrinsics(%i: i32, %at: !llvm.ptr, %p: vector<[4]xi1>) {
  "arm_sme.intr.ld1b.horiz"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.ld1b.vert"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.ld1h.horiz"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.ld1h.vert"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.ld1w.horiz"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.ld1w.vert"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.ld1d.horiz"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.ld1d.vert"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.ld1q.horiz"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.ld1q.vert"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.st1b.horiz"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.st1b.vert"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.st1h.horiz"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.st1h.vert"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.st1w.horiz"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.st1w.vert"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.st1d.horiz"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.st1d.vert"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.st1q.horiz"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  "arm_sme.intr.st1q.vert"(%p, %at, %i) <{tile_id = 0 : i32}> : (vector<[4]xi1>, !llvm.ptr, i32) -> ()
  return
}
// -----
!p = vector<[8]xi1>
!v = vector<[8]xi16>
func.func @product_intrinsics(%p: !p, %v: !v) {
  "arm_sme.intr.mopa"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.mops"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.mopa.wide"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.mops.wide"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.smopa.wide"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.smops.wide"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.umopa.wide"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.umops.wide"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.sumopa.wide"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.sumops.wide"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.usmopa.wide"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.usmops.wide"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.smopa.za32"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.smops.za32"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.umopa.za32"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  "arm_sme.intr.umops.za32"(%p, %p, %v, %v) <{tile_id = 0 : i32}> : (!p, !p, !v, !v) -> ()
  return
}
