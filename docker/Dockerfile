# The CPU image, for the web server and its workers. From the repository's root:
#   docker build -f docker/Dockerfile --target cpu -t anatlas .
# The CUDA image adds CuPy with the CUDA libraries, and needs only the host's driver:
#   docker build -f docker/Dockerfile --target cuda -t anatlas-cuda .
FROM python:3.12-slim AS cpu
ENV PIP_NO_CACHE_DIR=1 PYTHONUNBUFFERED=1 ANATLAS_ALIVE_FILE=/tmp/alive \
    ANATLAS_DATA_DIR=/data NUMBA_CACHE_DIR=/data/compiled/numba CUPY_CACHE_DIR=/data/compiled/cupy
RUN useradd --uid 10001 --create-home anatlas && install -d -o anatlas -m 700 /data
COPY . /source
RUN pip install --constraint /source/constraints.txt '/source[postgres,s3]'
USER anatlas
VOLUME /data
EXPOSE 8000
ENTRYPOINT ["anatlas"]
CMD ["serve", "--host", "0.0.0.0", "--no-browser"]
# A worker touches its file whenever it has reported to the database. A server answers /healthz.
HEALTHCHECK --start-period=60s CMD find /tmp/alive -mmin -1 2>/dev/null | grep -q . \
    || python -c "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/healthz', timeout=10)"

FROM cpu AS cuda
USER root
RUN pip install --constraint /source/constraints.txt '/source[cuda12]'
USER anatlas
ENV NVIDIA_VISIBLE_DEVICES=all NVIDIA_DRIVER_CAPABILITIES=compute,utility
CMD ["worker", "gpu"]
