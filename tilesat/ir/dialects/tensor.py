"""The few tensor ops that programs around vector transfers use."""

from tilesat.ir.declarations import declare
from tilesat.ir.dialects.common import CAST, dynamic_sizes, has_dimensions, indexed, same_contents

declare(
    "tensor.empty",
    "dynamicSizes*:index -> result:tensor",
    "($dynamicSizes){} : @result",
    rule=dynamic_sizes("dynamicSizes"),
)
declare(
    "tensor.dim",
    "source:any_tensor index:index -> result:index",
    "{} $source, $index : @source",
    rule=has_dimensions,
)
declare("tensor.cast", "source:any_tensor -> result:any_tensor", CAST, rule=same_contents)
declare(
    "tensor.extract",
    "tensor:tensor indices*:index -> result:=element(tensor)",
    " $tensor[$indices]{} : @tensor",
    rule=indexed("tensor"),
)
declare(
    "tensor.insert",
    "scalar:=element(dest) dest:tensor indices*:index -> result:=dest",
    " $scalar into $dest[$indices]{} : @dest",
    rule=indexed("dest"),
)
