import pytest

from tests.support.policies import GRADES
from tests.support.world import World


@pytest.fixture
def world():
    world = World()
    for person, grade in GRADES.items():
        world.set(person, grade=grade)
    world.heads |= {"sales": "pia", "office": "omar"}
    return world
