"""Times the GPU backends, NPP, CuPy and a copy on the device, checks every result, and prints Markdown tables.

Each time runs from the call until the result is complete. The exit status is 1 if any result is wrong.
"""

import argparse

import numpy as np
from binding import Resident, halation, has_backend, library
from cases import GPU_GROUPS, Case
from contest import Entry, Table, add_common_flags, add_peer_flags, chosen, print_overall_mean
from opencl_copy import OpenClCopies
from peers import GPU_PEERS, installed
from pictures import Pixels
from steps import Dense, Gaussian
from timing import Call, figure, median_ms, print_header, print_row


def agrees_with_cpu(case: Case, result: Pixels, expected: Pixels) -> bool:
    """Over the whole image. From u8 to u8 the bytes must be the same, unless the kernel is larger than 15x15."""
    if np.array_equal(result, expected):
        return True
    gap = np.maximum(result, expected) - np.minimum(result, expected)
    if case.output_dtype == "float32":
        return bool(gap.max() <= 1e-5 * expected.max())
    is_large = isinstance(case.steps[0], Dense | Gaussian) and case.reach > 7
    return bool(gap.max() <= 1) and (is_large or case.input_dtype != "uint8")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_common_flags(parser, "7680x4320")
    add_peer_flags(parser, GPU_PEERS)
    arguments = parser.parse_args()
    groups = chosen(GPU_GROUPS, lambda case: case.name, arguments.case)
    width, height = arguments.size
    device = library.device_name().decode()
    print(f"{device}, driver {library.driver_version().decode()}.")
    print("Times are in ms; in brackets is the largest error, or for Canny the percentage of stray edges.")
    peers = installed(arguments.peers)
    opencl_copies = OpenClCopies(device)

    tables = []
    with_transfers, on_cuda = [], []
    for group, cases in groups.items():
        table = Table(f"{group.capitalize()}, {width}x{height}", ["Halation"], list(peers), arguments)
        for case in cases:
            image = case.image(width, height)
            ours = Resident(case.chain, image, case.output_dtype)
            ours.run()
            build_ms = ours.last_build_ms()
            expected = np.empty_like(ours.output)
            on_cpu = halation(case.chain, image, expected, threads=0)
            on_cpu()
            ours.run_host_to_host()
            if not (agrees_with_cpu(case, ours.output, expected) and agrees_with_cpu(case, ours.result(), expected)):
                table.faults.append(f"{case.name}: the result differs from the CPU's.")

            entries = [Entry("Halation", "", ours.run, ours.result, is_ours=True)]
            entries += [entry for peer in peers.values() for entry in peer.entries(case, image, 1)]
            copies = {"OpenCL copy": opencl_copies.call_for(expected.nbytes)}
            if "NPP" in peers:
                from peers.npp import copy_call

                copies["CUDA copy"] = copy_call(expected.nbytes)
            table.add(case, image, entries, copies)

            if has_backend("cuda"):
                twin = Resident(case.chain, image, case.output_dtype, backend="cuda")
                twin.run()
                if not agrees_with_cpu(case, twin.result(), expected):
                    table.faults.append(f"{case.name}: the result on CUDA differs from the CPU's.")
                first, second = median_ms({"opencl": ours.run, "cuda": twin.run}, 5, 0.01).values()
                on_cuda.append([case.name, *map(figure, (first, second, second / first))])

            if not arguments.quick:
                calls: dict[str, Call] = {
                    "up": ours.upload,
                    "down": ours.download,
                    "both": ours.run_host_to_host,
                    "CPU": on_cpu,
                }
                up, down, both, cpu = median_ms(calls, 3, 0.01).values()
                times = build_ms, up, ours.last_kernel_ms(), down, both, both / (up + down), cpu
                with_transfers.append([case.name, *map(figure, times)])
        table.finish()
        tables.append(table)
    print_overall_mean(tables)

    if on_cuda:
        print_header("Case", "opencl", "cuda", "cuda / opencl")
        for row in on_cuda:
            print_row(*row)
    if with_transfers:
        print_header("Case", "Build", "Upload", "Kernels", "Download", "Host to host", "x copies", "CPU, all threads")
        for row in with_transfers:
            print_row(*row)
    return 1 if any(table.faults for table in tables) else 0


if __name__ == "__main__":
    raise SystemExit(main())
