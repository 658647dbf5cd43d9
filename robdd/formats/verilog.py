"""A circuit as a module of structural Verilog."""

import re
from collections.abc import Iterable, Mapping

from robdd.formats.netlist import Netlist, port_names

# An escaped identifier takes any printable ASCII. Preprocessors act on the rest even inside one.
FORBIDDEN = r"""[^!-~]|[`"\\]|/(?=[/*])"""
# The reserved words of Verilog (IEEE 1364-2005), SystemVerilog (IEEE 1800-2017) and Icarus.
RESERVED = """
always and assign automatic begin buf bufif0 bufif1 case casex casez cell cmos config deassign
default defparam design disable edge else end endcase endconfig endfunction endgenerate endmodule
endprimitive endspecify endtable endtask event for force forever fork function generate genvar
highz0 highz1 if ifnone incdir include initial inout input instance integer join large liblist
library localparam macromodule medium module nand negedge nmos nor noshowcancelled not notif0 notif1
or output parameter pmos posedge primitive pull0 pull1 pulldown pullup pulsestyle_ondetect
pulsestyle_onevent rcmos real realtime reg release repeat rnmos rpmos rtran rtranif0 rtranif1
scalared showcancelled signed small specify specparam strong0 strong1 supply0 supply1 table task
time tran tranif0 tranif1 tri tri0 tri1 triand trior trireg unsigned use uwire vectored wait wand
weak0 weak1 while wire wor xnor xor

accept_on alias always_comb always_ff always_latch assert assume before bind bins binsof bit break
byte chandle checker class clocking const constraint context continue cover covergroup coverpoint
cross dist do endchecker endclass endclocking endgroup endinterface endpackage endprogram
endproperty endsequence enum eventually expect export extends extern final first_match foreach
forkjoin global iff ignore_bins illegal_bins implements implies import inside int interconnect
interface intersect join_any join_none let local logic longint matches modport nettype new nexttime
null package packed priority program property protected pure rand randc randcase randsequence ref
reject_on restrict return s_always s_eventually s_nexttime s_until s_until_with sequence shortint
shortreal soft solve static string strong struct super sync_accept_on sync_reject_on tagged this
throughout timeprecision timeunit type typedef union unique unique0 until until_with untyped var
virtual void wait_order weak wildcard with within

bool wone wreal
"""
KEYWORDS = frozenset(RESERVED.split())


def write(
    netlist: Netlist,
    module: str = "top",
    comments: Iterable[str] = (),
    notes: Mapping[str, str] | None = None,
) -> str:
    r"""The module's text, under `comments`, with any `notes` beside the ports that they name.

    A keyword or an unusual name is escaped. If Verilog cannot hold a name at all, or an output has
    the name of an input, the port gets a similar one, with its own beside it.

    >>> net = Netlist(["a[0]", "wire"])
    >>> net.outputs["f"] = net.and_(*net.inputs.values())
    >>> print(*write(net).splitlines()[-3:], sep="\n")
      assign n3 = \a[0]  & \wire ;
      assign f = n3;
    endmodule
    """
    net, notes = netlist.pruned(), notes or {}
    given = [*net.inputs, *net.outputs]
    wires = [f"n{gate >> 1}" for gate in net.gates.values()]
    names = port_names([*given, *wires], FORBIDDEN)
    ports, wires = list(map(_escaped, names[: len(given)])), names[len(given) :]
    texts = ["1'b0", "1'b1"]  # by literal
    for signal in (*ports[: len(net.inputs)], *wires):
        texts += signal, f"~{signal}"
    lines = [f"// {ascii(comment)[1:-1]}" for comment in comments]
    lines.append(f"module {_escaped(port_names([module], FORBIDDEN)[0])} (")
    lines += [",\n".join(f"  {port}" for port in ports), ");"]
    for at, (name, port) in enumerate(zip(given, ports, strict=True)):
        note = notes.get(name, None if name == names[at] else name)
        direction = "input" if at < len(net.inputs) else "output"
        lines.append(f"  {direction} {port};" + ("" if note is None else f"  // {note!a}"))
    lines += [f"  wire {wire};" for wire in wires]
    for (a, b), gate in net.gates.items():
        lines.append(f"  assign {texts[gate]} = {texts[b]} & {texts[a]};")
    for port, literal in zip(ports[len(net.inputs) :], net.outputs.values(), strict=True):
        lines.append(f"  assign {port} = {texts[literal]};")
    return "\n".join([*lines, "endmodule\n"])


def _escaped(name: str) -> str:
    plain = re.fullmatch(r"[A-Za-z_]\w*", name, re.ASCII) and name not in KEYWORDS
    return name if plain else f"\\{name} "
