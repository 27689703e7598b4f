train: images/train
names: [eye, cup, head, rocket]
