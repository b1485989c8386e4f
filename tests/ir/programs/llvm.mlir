func.func @values() {
  %0 = llvm.mlir.undef : !llvm.struct<(i32, ptr)>
  %1 = llvm.mlir.poison : vector<[4]xf32>
  %2 = llvm.mlir.zero : !llvm.ptr
  %3 = llvm.mlir.constant(4 : index) : i64
  %4 = llvm.mlir.constant(dense<1.0> : vector<2xf32>) : vector<2xf32>
  %5 = llvm.insertvalue %2, %0[1] : !llvm.struct<(i32, ptr)>
  %6 = llvm.extractvalue %5[0] : !llvm.struct<(i32, ptr)>
  %7 = llvm.bitcast %4 : vector<2xf32> to i64
  %8 = llvm.intr.stepvector : vector<[2]xi64>
  %9 = "llvm.intr.vscale"() : () -> i64
  return
}
// -----
func.func @pointers(%n: i64) {
  %0 = llvm.inttoptr %n : i64 to !llvm.ptr
  %1 = llvm.getelementptr inbounds|nuw %0[%n] : (!llvm.ptr, i64) -> !llvm.ptr, f32
  %2 = llvm.getelementptr %0[-2] : (!llvm.ptr) -> !llvm.ptr, vector<[4]xf32>
  %3 = llvm.alloca %n x f32 {alignment = 16} : (i64) -> !llvm.ptr
  %4 = llvm.load volatile %1 {alignment = 4} : !llvm.ptr -> vector<4xf32>
  llvm.store %4, %3 : vector<4xf32>, !llvm.ptr
  %5 = llvm.ptrtoint %2 : !llvm.ptr to i64
  return
}
// -----
!v = vector<[2]xf64>
func.func @masked(%at: !llvm.ptr, %each: vector<[2]x!llvm.ptr>, %p: vector<[2]xi1>, %v: !v) {
  %0 = llvm.intr.masked.load %at, %p, %v {alignment = 8 : i32} : (!llvm.ptr, vector<[2]xi1>, !v) -> !v
  llvm.intr.masked.store %v, %at, %p {alignment = 8 : i32} : !v, vector<[2]xi1> into !llvm.ptr
  %1 = llvm.intr.masked.gather %each, %p {alignment = 8 : i32} : (vector<[2]x!llvm.ptr>, vector<[2]xi1>) -> !v
  llvm.intr.masked.scatter %v, %each, %p {alignment = 8 : i32} : !v, vector<[2]xi1> into vector<[2]x!llvm.ptr>
  return
}
// -----
func.func @intrinsics(%at: !llvm.ptr, %v: vector<[4]xf32>) {
  %0 = llvm.call_intrinsic "llvm.aarch64.sve.ptrue.c32"() : () -> !llvm.target<"aarch64.svcount">
  llvm.call_intrinsic "llvm.aarch64.sve.st1.pn.x2"(%v, %v, %0, %at) : (vector<[4]xf32>, vector<[4]xf32>, !llvm.target<"aarch64.svcount">, !llvm.ptr) -> ()
  return
}
