train: train.txt
val: null
names:
  0: cat
  1: dog
