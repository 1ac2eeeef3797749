"""Two versions of a product side by side: is the new one better, or at least no worse?"""
