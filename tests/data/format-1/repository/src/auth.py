def refresh():
    return 7
