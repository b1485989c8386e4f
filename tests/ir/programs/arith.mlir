func.func @constants() {
  %0 = arith.constant true
  %1 = arith.constant -128 : i8
  %2 = arith.constant 255 : i8
  %3 = arith.constant 7
  %4 = arith.constant 0x7FC00001 : f32
  %5 = arith.constant -0.0 : f16
  %6 = arith.constant 1.00390631 : bf16
  %7 = arith.constant 4.9e-324
  %8 = arith.constant 170141183460469231731687303715884105727 : i128
  return
}
// -----
func.func @dense() {
  %0 = arith.constant dense<[[1, 2, 3], [4, 5, -6]]> : vector<2x3xi32>
  %1 = arith.constant dense<0.1> : vector<[4]xf32>
  %2 = arith.constant dense<[true, false]> : vector<2xi1>
  %3 = arith.constant dense<"0x0100FFFF"> : vector<2xi16>
  %4 = arith.constant dense<"0x0501"> : vector<9xi1>
  %5 = arith.constant dense<3> : vector<index>
  %6 = arith.constant dense<[1.5, 0xFF80]> : tensor<2xbf16>
  %7 = arith.constant dense<> : tensor<0xi8>
  return
}
// -----
func.func @integers(%a: vector<4xi32>, %b: vector<4xi32>) {
  %addi = arith.addi %a, %b : vector<4xi32>
  %subi = arith.subi %a, %b : vector<4xi32>
  %muli = arith.muli %a, %b : vector<4xi32>
  %shli = arith.shli %a, %b : vector<4xi32>
  %divsi = arith.divsi %a, %b : vector<4xi32>
  %divui = arith.divui %a, %b : vector<4xi32>
  %shrsi = arith.shrsi %a, %b : vector<4xi32>
  %shrui = arith.shrui %a, %b : vector<4xi32>
  %andi = arith.andi %a, %b : vector<4xi32>
  %ori = arith.ori %a, %b : vector<4xi32>
  %xori = arith.xori %a, %b : vector<4xi32>
  %remsi = arith.remsi %a, %b : vector<4xi32>
  %remui = arith.remui %a, %b : vector<4xi32>
  %ceildivsi = arith.ceildivsi %a, %b : vector<4xi32>
  %ceildivui = arith.ceildivui %a, %b : vector<4xi32>
  %floordivsi = arith.floordivsi %a, %b : vector<4xi32>
  %maxsi = arith.maxsi %a, %b : vector<4xi32>
  %maxui = arith.maxui %a, %b : vector<4xi32>
  %minsi = arith.minsi %a, %b : vector<4xi32>
  %minui = arith.minui %a, %b : vector<4xi32>
  return
}
// -----
func.func @flags(%a: i32, %x: f32) {
  %0 = arith.addi %a, %a overflow<nsw, nuw> : i32
  %1 = arith.divsi %a, %a exact : i32
  %2 = arith.mulf %x, %x fastmath<reassoc,contract> : f32
  %3 = arith.negf %x fastmath<fast> : f32
  %4:2 = arith.addui_extended %a, %a : i32, i1
  %5, %6 = arith.mulsi_extended %4#0, %a : i32
  %7:2 = arith.mului_extended %5, %6 : i32
  return
}
// -----
func.func @floats(%a: vector<[4]xf32>) {
  %addf = arith.addf %a, %a : vector<[4]xf32>
  %subf = arith.subf %a, %a : vector<[4]xf32>
  %mulf = arith.mulf %a, %a : vector<[4]xf32>
  %divf = arith.divf %a, %a : vector<[4]xf32>
  %remf = arith.remf %a, %a : vector<[4]xf32>
  %maximumf = arith.maximumf %a, %a : vector<[4]xf32>
  %minimumf = arith.minimumf %a, %a : vector<[4]xf32>
  %maxnumf = arith.maxnumf %a, %a : vector<[4]xf32>
  %minnumf = arith.minnumf %a, %a : vector<[4]xf32>
  return
}
// -----
func.func @compare(%a: vector<2x4xi8>, %x: f64, %t: tensor<?xf32>) {
  %0 = arith.cmpi ult, %a, %a : vector<2x4xi8>
  %1 = arith.cmpf une, %x, %x fastmath<nnan> : f64
  %2 = arith.select %0, %a, %a : vector<2x4xi1>, vector<2x4xi8>
  %3 = arith.select %1, %t, %t : tensor<?xf32>
  return
}
// -----
func.func @integer_casts(%a: vector<4xi16>, %n: index) {
  %0 = arith.extsi %a : vector<4xi16> to vector<4xi32>
  %1 = arith.extui %a : vector<4xi16> to vector<4xi64>
  %2 = arith.trunci %a overflow<nsw> : vector<4xi16> to vector<4xi8>
  %3 = arith.sitofp %a : vector<4xi16> to vector<4xf32>
  %4 = arith.uitofp %a : vector<4xi16> to vector<4xf16>
  %5 = arith.bitcast %a : vector<4xi16> to vector<4xbf16>
  %6 = arith.index_cast %n : index to i32
  %7 = arith.index_castui %a : vector<4xi16> to vector<4xindex>
  return
}
// -----
func.func @float_casts(%x: f32, %s: f16) {
  %0 = arith.extf %x fastmath<contract> : f32 to f64
  %1 = arith.truncf %x toward_zero : f32 to bf16
  %2 = arith.fptosi %x : f32 to i8
  %3 = arith.fptoui %x : f32 to i64
  %4 = arith.scaling_extf %x, %s : f32, f16 to f64
  %5 = arith.scaling_truncf %x, %s : f32, f16 to f16
  return
}
// -----
func.func @functions(%x: f32) {
  %absf = math.absf %x : f32
  %acos = math.acos %x : f32
  %acosh = math.acosh %x : f32
  %asin = math.asin %x : f32
  %asinh = math.asinh %x : f32
  %atan = math.atan %x : f32
  %atanh = math.atanh %x : f32
  %cbrt = math.cbrt %x : f32
  %ceil = math.ceil %x : f32
  %cos = math.cos %x : f32
  %cosh = math.cosh %x : f32
  %erf = math.erf %x : f32
  %erfc = math.erfc %x : f32
  %exp = math.exp %x : f32
  %exp2 = math.exp2 %x : f32
  %expm1 = math.expm1 %x : f32
  %floor = math.floor %x : f32
  %log = math.log %x : f32
  %log10 = math.log10 %x : f32
  %log1p = math.log1p %x : f32
  %log2 = math.log2 %x : f32
  %round = math.round %x : f32
  %roundeven = math.roundeven %x : f32
  %rsqrt = math.rsqrt %x : f32
  %sin = math.sin %x : f32
  %sinh = math.sinh %x : f32
  %sqrt = math.sqrt %x : f32
  %tan = math.tan %x : f32
  %tanh = math.tanh %x : f32
  %trunc = math.trunc %x : f32
  %isfinite = math.isfinite %x : f32
  %isinf = math.isinf %x : f32
  %isnan = math.isnan %x : f32
  %isnormal = math.isnormal %x : f32
  return
}
// -----
func.func @more_functions(%x: vector<2xf32>, %a: vector<2xi32>) {
  %absi = math.absi %a : vector<2xi32>
  %ctlz = math.ctlz %a : vector<2xi32>
  %cttz = math.cttz %a : vector<2xi32>
  %ctpop = math.ctpop %a : vector<2xi32>
  %atan2 = math.atan2 %x, %x : vector<2xf32>
  %copysign = math.copysign %x, %x : vector<2xf32>
  %powf = math.powf %x, %x : vector<2xf32>
  %0 = math.ipowi %a, %a : vector<2xi32>
  %1 = math.fpowi %x, %a : vector<2xf32>, vector<2xi32>
  %2 = math.fma %x, %x, %x fastmath<fast> : vector<2xf32>
  %3 = math.clampf %x to [%1, %2] : vector<2xf32>
  %4:2 = math.sincos %x : vector<2xf32>
  return
}
// -----
func.func @indices(%n: index) {
  %add = index.add %n, %n
  %sub = index.sub %n, %n
  %mul = index.mul %n, %n
  %divs = index.divs %n, %n
  %divu = index.divu %n, %n
  %ceildivs = index.ceildivs %n, %n
  %ceildivu = index.ceildivu %n, %n
  %floordivs = index.floordivs %n, %n
  %rems = index.rems %n, %n
  %remu = index.remu %n, %n
  %maxs = index.maxs %n, %n
  %maxu = index.maxu %n, %n
  %mins = index.mins %n, %n
  %minu = index.minu %n, %n
  %shl = index.shl %n, %n
  %shrs = index.shrs %n, %n
  %shru = index.shru %n, %n
  %and = index.and %n, %n
  %or = index.or %n, %n
  %xor = index.xor %n, %n
  return
}
// -----
func.func @index_casts(%n: index) {
  %0 = index.constant -3
  %1 = index.bool.constant false
  %2 = index.sizeof
  %3 = index.cmp sge(%n, %0)
  %4 = index.casts %n : index to i16
  %5 = index.castu %4 : i16 to index
  %6 = ub.poison : vector<4xf32>
  %7 = builtin.unrealized_conversion_cast %n : index to i64
  return
}
// -----
#bound = affine_map<(d0)[s0] -> (-d0 + s0, 4)>
func.func @affine(%i: index, %n: index) {
  %0 = affine.apply affine_map<(i)[n] -> ((i - n) * 4 + -i mod 3 - (n - 1))>(%i)[%n]
  %1 = affine.min #bound(%i)[%n]
  %2 = affine.max affine_map<(i, j) -> (i floordiv 2, -(i + j) ceildiv 8, 0)>(%i, %n)
  return
}
