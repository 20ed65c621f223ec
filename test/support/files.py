import os


def cut_short(folder, share):
    """What a power cut may do to every file in a folder. Returns their number."""
    files = [path for path in folder.rglob("*") if path.is_file() and not path.is_symlink()]
    for file in files:
        os.truncate(file, int(share * file.stat().st_size))
    return len(files)
