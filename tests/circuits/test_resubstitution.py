import random

import pytest

import robdd
from learner.exports.resubstitution import resubstituted
from robdd import logic
from robdd.formats.netlist import Netlist


def random_circuit(seed):
    rng = random.Random(seed)
    net = Netlist(f"x{at}" for at in range(rng.randint(2, 8)))
    literals = list(net.inputs.values())
    for _ in range(rng.randint(5, 40)):
        a, b = (rng.choice(literals) ^ rng.getrandbits(1) for _ in range(2))
        literals.append(rng.choice([net.and_, net.xor])(a, b))
    net.outputs = {f"f{at}": rng.choice(literals[-8:]) for at in range(rng.randint(1, 4))}
    net.outputs |= {"wire": literals[0], "one": 1}
    return net


@pytest.mark.parametrize("seed", range(40))
def test_the_functions_stay_and_the_gates_do_not_grow(seed):
    net, bdd = random_circuit(seed), robdd.BDD()
    small = resubstituted(net)
    assert logic.from_netlist(bdd, small) == logic.from_netlist(bdd, net)
    assert small.inputs == net.inputs and len(small.gates) <= len(net.pruned().gates)


def test_a_full_adder_comes_down_to_seven_gates():
    net = Netlist("abc")
    a, b, c = net.inputs.values()
    net.outputs["sum"] = net.mux(a, net.mux(b, c, c ^ 1), net.mux(b, c ^ 1, c))
    net.outputs["carry"] = net.mux(a, net.or_(b, c), net.and_(b, c))
    assert len(net.gates) > 7 and len(resubstituted(net).gates) == 7
    assert resubstituted(net).gates == resubstituted(net).gates
