// Prints a multiplication table as large as one ZA tile. Try `tilesat run` with --vscale 2.
func.func @main() {
  %lanes = vector.step : vector<[4]xindex>
  %whole = arith.index_cast %lanes : vector<[4]xindex> to vector<[4]xi32>
  %row = arith.sitofp %whole : vector<[4]xi32> to vector<[4]xf32>
  %table = vector.outerproduct %row, %row : vector<[4]xf32>, vector<[4]xf32>
  vector.print %table : vector<[4]x[4]xf32>
  return
}
