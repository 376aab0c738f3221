template: expected-rank
data: ../../../../shared/data/as_saved/wonder_with_suppressed_cells.txt
better: lower
noun: county/counties
