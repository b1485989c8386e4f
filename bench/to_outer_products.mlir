// Upstream lowers only outer products to SME, and hoists no accumulator unless it is asked to.
!any = !transform.any_op
module attributes {transform.with_named_sequence} {
  transform.named_sequence @__transform_main(%module: !any {transform.readonly}) {
    %functions = transform.structured.match ops{["func.func"]} in %module : (!any) -> !any
    transform.apply_patterns to %functions {
      transform.apply_patterns.vector.transfer_permutation_patterns
      transform.apply_patterns.vector.lower_masked_transfers
      transform.apply_patterns.vector.sink_ops
      transform.apply_patterns.vector.reduction_to_contract
    } : !any
    transform.apply_patterns to %functions {
      transform.apply_patterns.vector.rank_reducing_subview_patterns
      transform.apply_patterns.vector.lower_masks
      transform.apply_patterns.vector.lower_contraction lowering_strategy = "outerproduct"
    } {apply_cse} : !any
    %loops = transform.structured.match interface{LoopLikeInterface} in %functions : (!any) -> !any
    transform.apply_licm to %loops : !any
    %_ = transform.structured.hoist_redundant_vector_transfers %functions : (!any) -> !any
    transform.yield
  }
}
