# Four architectures on each of the four tiers, with three seeds. These are the defaults.
seeds: [0, 1, 2]
variables: 5
values: 6
train_forms: [integer-code]
train_assignments: 24
test_forms: [integer-code, spreadsheet-cells]
test_assignments: 24..384
layers: 2
width: 48
steps: 1000
