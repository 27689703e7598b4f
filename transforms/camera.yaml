# Photos of any size and orientation as uint8 (384, 512, 3), none of them enlarged.
version: 2
steps:
  - Decode
  - If: # Turn portraits.
      condition: {HasAspect: {below: 1}}
      then: {Rotate: {degrees: 90, expand: true}}
  - While: # Halve until it is small enough.
      condition: {HasWidth: {above: 2048}}
      transforms: {ResizeBy: {factor: 0.5, interpolation: area}}
  - If: # Shrink only what is large.
      condition:
        Or:
          - HasHeight: {above: 384}
          - HasWidth: {above: 512}
      then: {ResizeToFit: {size: [384, 512], antialias: true}}
  - PadToSize: [384, 512]
