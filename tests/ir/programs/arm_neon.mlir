func.func @matrices(%c: vector<4xi32>, %a: vector<16xi8>, %f: vector<4xf32>, %h: vector<8xbf16>) {
  %smmla = arm_neon.intr.smmla %c, %a, %a : vector<16xi8> to vector<4xi32>
  %ummla = arm_neon.intr.ummla %c, %a, %a : vector<16xi8> to vector<4xi32>
  %usmmla = arm_neon.intr.usmmla %c, %a, %a : vector<16xi8> to vector<4xi32>
  %0 = arm_neon.intr.bfmmla %f, %h, %h : vector<8xbf16> to vector<4xf32>
  return
}
// -----
func.func @dots(%c: vector<2xi32>, %a: vector<8xi8>, %b: vector<2x4xi8>) {
  %0 = arm_neon.intr.sdot %c, %a, %a : vector<8xi8>, vector<8xi8> to vector<2xi32>
  %1 = arm_neon.2d.sdot %c, %b, %b : vector<2x4xi8>, vector<2x4xi8> to vector<2xi32>
  %2 = arm_neon.intr.smull %a, %a : vector<8xi8> to vector<8xi16>
  return
}
