!bytes = vector<[16]xi8>
!words = vector<[4]xi32>
func.func @products(%c: !words, %a: !bytes, %f: vector<[4]xf32>, %h: vector<[8]xbf16>) {
  %sdot = arm_sve.sdot %c, %a, %a : !bytes to !words
  %udot = arm_sve.udot %c, %a, %a : !bytes to !words
  %smmla = arm_sve.smmla %c, %a, %a : !bytes to !words
  %ummla = arm_sve.ummla %c, %a, %a : !bytes to !words
  %usmmla = arm_sve.usmmla %c, %a, %a : !bytes to !words
  %0 = arm_sve.intr.bfmmla %f, %h, %h : vector<[8]xbf16> to vector<[4]xf32>
  return
}
// -----
!bytes = vector<[16]xi8>
!words = vector<[4]xi32>
func.func @product_intrinsics(%c: !words, %a: !bytes) {
  %sdot = "arm_sve.intr.sdot"(%c, %a, %a) : (!words, !bytes, !bytes) -> !words
  %udot = "arm_sve.intr.udot"(%c, %a, %a) : (!words, !bytes, !bytes) -> !words
  %smmla = "arm_sve.intr.smmla"(%c, %a, %a) : (!words, !bytes, !bytes) -> !words
  %ummla = "arm_sve.intr.ummla"(%c, %a, %a) : (!words, !bytes, !bytes) -> !words
  %usmmla = "arm_sve.intr.usmmla"(%c, %a, %a) : (!words, !bytes, !bytes) -> !words
  return
}
// -----
func.func @masked(%p: vector<[4]xi1>, %a: vector<[4]xi32>, %x: vector<[4]xf32>) {
  %addi = arm_sve.masked.addi %p, %a, %a : vector<[4]xi1>, vector<[4]xi32>
  %subi = arm_sve.masked.subi %p, %a, %a : vector<[4]xi1>, vector<[4]xi32>
  %muli = arm_sve.masked.muli %p, %a, %a : vector<[4]xi1>, vector<[4]xi32>
  %divi_signed = arm_sve.masked.divi_signed %p, %a, %a : vector<[4]xi1>, vector<[4]xi32>
  %divi_unsigned = arm_sve.masked.divi_unsigned %p, %a, %a : vector<[4]xi1>, vector<[4]xi32>
  %addf = arm_sve.masked.addf %p, %x, %x : vector<[4]xi1>, vector<[4]xf32>
  %subf = arm_sve.masked.subf %p, %x, %x : vector<[4]xi1>, vector<[4]xf32>
  %mulf = arm_sve.masked.mulf %p, %x, %x : vector<[4]xi1>, vector<[4]xf32>
  %divf = arm_sve.masked.divf %p, %x, %x : vector<[4]xi1>, vector<[4]xf32>
  return
}
// -----
!p = vector<[2]xi1>
!i = vector<[2]xi64>
!f = vector<[2]xf64>
func.func @masked_intrinsics(%p: !p, %a: !i, %x: !f) {
  %add = "arm_sve.intr.add"(%p, %a, %a) : (!p, !i, !i) -> !i
  %sub = "arm_sve.intr.sub"(%p, %a, %a) : (!p, !i, !i) -> !i
  %mul = "arm_sve.intr.mul"(%p, %a, %a) : (!p, !i, !i) -> !i
  %sdiv = "arm_sve.intr.sdiv"(%p, %a, %a) : (!p, !i, !i) -> !i
  %udiv = "arm_sve.intr.udiv"(%p, %a, %a) : (!p, !i, !i) -> !i
  %fadd = "arm_sve.intr.fadd"(%p, %x, %x) : (!p, !f, !f) -> !f
  %fsub = "arm_sve.intr.fsub"(%p, %x, %x) : (!p, !f, !f) -> !f
  %fmul = "arm_sve.intr.fmul"(%p, %x, %x) : (!p, !f, !f) -> !f
  %fdiv = "arm_sve.intr.fdiv"(%p, %x, %x) : (!p, !f, !f) -> !f
  return
}
// -----
func.func @moves(%p: vector<2x[4]xi1>, %q: vector<[8]xi1>, %n: index, %v: vector<[8]xf16>) {
  %0 = arm_sve.convert_to_svbool %p : vector<2x[4]xi1>
  %1 = arm_sve.convert_from_svbool %0 : vector<2x[2]xi1>
  %2 = arm_sve.psel %q, %q[%n] : vector<[8]xi1>, vector<[8]xi1>
  %3 = arm_sve.dupq_lane %v[1] : vector<[8]xf16>
  %4:2 = arm_sve.zip.x2 %v, %v : vector<[8]xf16>
  %5:4 = arm_sve.zip.x4 %v, %v, %v, %v : vector<[8]xf16>
  return
}
// -----
!v = vector<[4]xf32>
func.func @move_intrinsics(%n: i64, %i: i32, %v: !v) {
  %0 = "arm_sve.intr.whilelt"(%n, %n) : (i64, i64) -> vector<[4]xi1>
  %1 = "arm_sve.intr.convert.to.svbool"(%0) : (vector<[4]xi1>) -> vector<[16]xi1>
  %2 = "arm_sve.intr.convert.from.svbool"(%1) : (vector<[16]xi1>) -> vector<[2]xi1>
  %3 = "arm_sve.intr.psel"(%1, %2, %i) : (vector<[16]xi1>, vector<[2]xi1>, i32) -> vector<[16]xi1>
  %4 = "arm_sve.intr.dupq_lane"(%v) <{lane = 0}> : (!v) -> !v
  %5 = "arm_sve.intr.zip.x2"(%v, %v) : (!v, !v) -> !llvm.struct<(!v, !v)>
  %6 = "arm_sve.intr.zip.x4"(%v, %v, %v, %v) : (!v, !v, !v, !v) -> !llvm.struct<(!v, !v, !v, !v)>
  return
}
