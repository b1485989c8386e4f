func.func @loops(%n: index, %k: i32, %x: f32) -> f32 {
  %0:2 = scf.for %i = %n to %n step %n iter_args(%a = %x, %b = %k) -> (f32, i32) {
    %1 = arith.addf %a, %x : f32
    scf.yield %1, %b : f32, i32
  } {unroll = 4}
  scf.for unsigned %i = %k to %0#1 step %k : i32 {
  }
  return %0#0 : f32
}
// -----
func.func @branches(%c: i1, %x: f32) -> f32 {
  scf.if %c {
    cf.assert %c, "a \"quoted\" line\n\C3\A9"
  }
  %0 = scf.if %c -> f32 {
    %1 = arith.negf %x : f32
    scf.yield %1 : f32
  } else {
    scf.yield %x : f32
  }
  return %0 : f32
}
// -----
func.func @repeat(%n: i32, %x: f32) -> f32 {
  %0 = scf.while (%i = %n) : (i32) -> f32 {
    %1 = arith.cmpi slt, %i, %n : i32
    scf.condition(%1) %x : f32
  } do {
  ^bb0(%y: f32):
    %2 = arith.fptosi %y : f32 to i32
    scf.yield %2 : i32
  } attributes {note}
  return %0 : f32
}
// -----
func.func @blocks(%c: i1, %n: i32) -> i32 {
  cf.br ^first
^second(%a: i32):
  %0 = arith.addi %a, %1 : i32
  cf.cond_br %c weights([1, 9]), ^second(%0 : i32), ^done
^first:
  %1 = arith.muli %n, %n : i32
  cf.switch %1 : i32, [default: ^second(%1 : i32), -4: ^done, 7: ^second(%n : i32), 9: ^never]
^done:
  return %1 : i32
^never:
  ub.unreachable
}
// -----
func.func private @"an odd name"(i32 {llvm.noundef}) -> (f32 {test.unit = "m"}, i1)
func.func @calls(%n: i32, %m: memref<?xf32> {llvm.noalias}) attributes {arm_locally_streaming} {
  %0:2 = call @"an odd name"(%n) : (i32) -> (f32, i1)
  %1 = func.constant @"an odd name" : (i32) -> (f32, i1)
  %2:2 = func.call_indirect %1(%n) : (i32) -> (f32, i1)
  return
}
// -----
module @outer attributes {test.version = 2 : i32} {
  func.func private @f()
  module {
    func.func @f() {
      func.call @f() : () -> ()
      return
    }
  }
}
// -----
!row = vector<4xf32>
#list = [1, 2.5 : f32, "three", unit, !row, @a::@b, array<i8: 1, -2>, {nested = false}]
#here = loc("kernel.py":3:4)
func.func @unknown(%v: !row loc(#here), %o: !other.thing<"a > b">, %t: tuple<i1, complex<f32>>) {
  %0:2 = "other.op"(%v) <{size = 3}> ({
  ^bb0(%x: si8, %e: tensor<4xf32, "encoding">):
    "other.end"(%x) : (si8) -> ()
  }, {
  }) {list = #list, kept = #other.attr<(a) -> [b]>, set = affine_set<(i) : (i >= 0)>} : (!row) -> (i1, none) loc(#later)
  return loc(fused[#here, unknown])
}
#later = loc(callsite(#here at "main.py":9:1))
// -----
func.func @scopes(%n: index, %x: f32) {
  %0 = scf.index_switch %n -> f32
  case 2 {
    scf.yield %x : f32
  }
  case -1 {
    %1 = arith.negf %x : f32
    scf.yield %1 : f32
  }
  default {
    scf.yield %x : f32
  }
  %2 = scf.execute_region -> index no_inline {
    cf.br ^end
  ^end:
    scf.yield %n : index
  }
  %3 = memref.alloca_scope -> f32 {
    memref.alloca_scope.return %0 : f32
  }
  memref.alloca_scope {
  }
  return
}
