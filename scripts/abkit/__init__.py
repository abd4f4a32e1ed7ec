# SPDX-License-Identifier: GPL-2.0-only
"""What scripts/ab needs: running the variants, their statistics, and showing those."""
