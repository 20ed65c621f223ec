"""What every layer needs: errors, atomic files, the cache, progress, processes, subsampling."""
