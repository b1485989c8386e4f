!m = memref<?xf32>
!p = vector<[4]xi1>
!v = vector<[4]xf32>
!t = vector<[4]x[4]xf32>
func.func @machine(%m: !m, %n: index, %p: !p, %at: vector<[4]xi64>, %t: !t) {
  %0 = "tilesat.load"(%m, %n, %p) <{operandSegmentSizes = array<i32: 1, 1, 1>}> : (!m, index, !p) -> !v
  "tilesat.store"(%0, %m, %n) <{operandSegmentSizes = array<i32: 1, 1, 1, 0>}> : (!v, !m, index) -> ()
  %1 = "tilesat.load_repeated"(%m, %n, %p) <{operandSegmentSizes = array<i32: 1, 1, 1>}> {lanes = 4} : (!m, index, !p) -> !v
  %2 = "tilesat.gather"(%m, %n, %at, %p) : (!m, index, vector<[4]xi64>, !p) -> !v
  "tilesat.scatter"(%2, %m, %n, %at, %p) : (!v, !m, index, vector<[4]xi64>, !p) -> ()
  %3:2 = "tilesat.load_group"(%m, %n, %n) <{operandSegmentSizes = array<i32: 1, 1, 1>}> : (!m, index, index) -> (!v, !v)
  "tilesat.store_group"(%3#0, %3#1, %m, %n) <{operandSegmentSizes = array<i32: 2, 1, 1, 0>}> : (!v, !v, !m, index) -> ()
  %4 = "tilesat.insert_tile_slices"(%0, %1, %t, %n) {layout = #arm_sme.layout<vertical>} : (!v, !v, !t, index) -> !t
  %5:2 = "tilesat.extract_tile_slices"(%4, %n) : (!t, index) -> (!v, !v)
  return
}
