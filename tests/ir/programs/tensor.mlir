func.func @tensors(%n: index) {
  %0 = tensor.empty(%n) : tensor<?x4xf32>
  %1 = tensor.dim %0, %n : tensor<?x4xf32>
  %2 = tensor.cast %0 : tensor<?x4xf32> to tensor<2x?xf32>
  %3 = tensor.extract %0[%n, %n] : tensor<?x4xf32>
  %4 = tensor.insert %3 into %0[%n, %n] : tensor<?x4xf32>
  return
}
