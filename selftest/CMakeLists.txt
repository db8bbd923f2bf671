hwt_guest(exercise workloads/exercise.c -static -pthread -fno-omit-frame-pointer)
