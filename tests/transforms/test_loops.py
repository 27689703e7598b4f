import numpy as np
import pytest
from numpy.testing import assert_array_equal

from minddata.datasets.sources.polygons import on_fine_grid, outlined
from minddata.transforms.annotations.instances import Instances
from minddata.transforms.annotations.loops import one_loop, polygons_of

SIZE = 12, 15


def drawn(objects):
    return outlined([[on_fine_grid(polygon.ravel()) for polygon in own] for own in objects], SIZE).masks()


@pytest.mark.parametrize("seed", range(20))
def test_masks_with_holes_and_islands_keep_every_pixel(seed):
    rng = np.random.default_rng(seed)
    masks = (rng.random((3, *SIZE)) < rng.choice([0, 0.05, 0.5, 0.95, 1], (3, 1, 1))).astype(np.uint8)
    instances = Instances.of(masks)
    assert_array_equal(drawn(polygons_of(instances)), masks)
    for number, mask in enumerate(masks):
        lengths = instances[number : number + 1].run_lengths()
        assert_array_equal((np.arange(len(lengths)) % 2).repeat(lengths), mask.T.ravel())
        assert lengths[1:].all()


@pytest.mark.parametrize("seed", range(20))
def test_polygons_that_cross_and_overlap_keep_every_pixel_as_one_line(seed):
    rng = np.random.default_rng(seed)
    objects = [[rng.random((rng.integers(3, 8), 2)) * SIZE[::-1] for _ in range(count)] for count in (1, 2, 3)]
    instances = Instances.of(outlined([[on_fine_grid(each.ravel()) for each in own] for own in objects], SIZE))
    assert_array_equal(drawn(polygons_of(instances)), drawn(objects))
    assert_array_equal(drawn([[one_loop(own)] for own in polygons_of(instances, apart=True)]), drawn(objects))


def test_a_polygon_is_cut_at_the_border():
    [[polygon]] = polygons_of(outlined([[on_fine_grid([20, 2, 10, 2, 10, 12])]], SIZE))
    assert sorted(polygon.tolist()) == [[10, 2], [10, 12], [15, 2], [15, 7]]
