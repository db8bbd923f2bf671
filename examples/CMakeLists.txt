hwt_guest(sort sort.c)
