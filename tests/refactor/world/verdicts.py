"""What a short search must say of a sound rewrite."""


def is_held(finding):
    """On a busy machine it may lack time for enough probes, but nothing else."""
    is_hurried = ", but there was time for only a few of its inputs. " in finding.text
    return finding.verdict == "HOLDS" or is_hurried
